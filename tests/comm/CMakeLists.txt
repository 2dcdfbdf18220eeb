kith_add_test(comm
  SOURCES collectives_test.cpp placement_test.cpp threads_test.cpp failures_test.cpp
  LIBRARIES kith_comm
  RANKS 1 2 3 7)
