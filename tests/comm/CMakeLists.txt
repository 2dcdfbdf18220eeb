kith_add_test(comm SOURCES communicator_test.cpp LIBRARIES kith_comm RANKS 1 2 3 7)
