kith_add_layer(domain catalogue/checks.cpp checks.cpp frame.cpp range/pair_sums.cpp runtime.cpp staging.cpp)
kith_add_portable_sources(kith_domain forest
  atlas.cpp directory.cpp engine.cpp fields.cpp forest.cpp partition.cpp route.cpp visits.cpp)
kith_add_portable_sources(kith_domain queries
  fof/groups.cpp fof/label_graph.cpp
  knn/batches.cpp knn/density.cpp knn/halo.cpp knn/neighbours.cpp knn/queries.cpp knn/way_back.cpp
  range/pairs.cpp range/radius.cpp)
kith_add_portable_sources(kith_domain catalogue
  catalogue/catalogue.cpp catalogue/census.cpp catalogue/members.cpp catalogue/particles.cpp catalogue/properties.cpp
  catalogue/sorting.cpp catalogue/spheres.cpp catalogue/unwrapping.cpp)
target_include_directories(kith_domain PUBLIC include)
target_link_libraries(kith_domain PUBLIC kith_transport)
# The hot loops are in src/, and these take twice as long to compile at -O3.
target_compile_options(kith_domain PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O2>)
