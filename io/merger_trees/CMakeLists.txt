set(sources
  components.cpp forest.cpp links.cpp merger_trees.cpp pairs.cpp series.cpp spool.cpp tree_file.cpp tree_rows.cpp votes.cpp)
target_sources(kith_io PRIVATE ${sources})
set_source_files_properties(${sources} TARGET_DIRECTORY kith_io PROPERTIES UNITY_GROUP merger_trees)
