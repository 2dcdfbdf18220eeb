kith_add_test(src SOURCES cache_test.cpp curve_test.cpp kernels_test.cpp reproducible_sum_test.cpp
  LIBRARIES kith_src hwy::hwy)
