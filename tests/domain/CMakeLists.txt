kith_add_test(domain
  SOURCES component_graph_test.cpp decomposition_test.cpp exchange_test.cpp potentials_test.cpp query_export_test.cpp
    staging_test.cpp ../support/cloud.cpp ../support/oracle.cpp
  LIBRARIES kith_domain
  RANKS 1 3 5)
