kith_add_layer(domain
  catalogue/checks.cpp decomposition/checks.cpp fof/component_graph.cpp input/checks.cpp input/frame.cpp
  input/staging.cpp knn/checks.cpp range/checks.cpp range/correlation.cpp range/pair_sums.cpp
  runtime/rounds.cpp runtime/runtime.cpp
  clusters/checks.cpp density/checks.cpp density/kernels.cpp sums/checks.cpp
  exchange/checks.cpp grid/kernel_table.cpp grid/layout.cpp range/close_pairs.cpp subhaloes/branches.cpp)
kith_add_portable_sources(kith_domain tree
  decomposition/cost.cpp decomposition/moves.cpp decomposition/ownership.cpp decomposition/partition.cpp
  decomposition/top_tree.cpp distributed_tree.cpp input/fields.cpp
  exchange/direct_exchange.cpp exchange/exchange_plan.cpp exchange/query_export.cpp)
kith_add_portable_sources(kith_domain queries
  exchange/query_placement.cpp exchange/result_scatter.cpp knn/batches.cpp knn/boundary.cpp knn/neighbours.cpp
  density/nearest_rows.cpp fof/groups.cpp fof/merging.cpp range/pairs.cpp range/profiles.cpp range/radius.cpp
  range/radius_search.cpp)
kith_add_portable_sources(kith_domain sums sums/kth_neighbours.cpp sums/neighbour_sum.cpp sums/user_sum.cpp)
kith_add_portable_sources(kith_domain density
  density/density.cpp density/gradient.cpp density/lengths.cpp density/smoother.cpp)
kith_add_portable_sources(kith_domain frameworks decomposition/contents.cpp exchange/add_at.cpp input/comparison.cpp)
kith_add_portable_sources(kith_domain clusters
  clusters/core_points.cpp clusters/crossings.cpp clusters/dbscan.cpp clusters/forest.cpp clusters/shortlists.cpp
  clusters/spanning_tree.cpp)
kith_add_portable_sources(kith_domain grid grid/cell_sums.cpp grid/grid.cpp)
kith_add_portable_sources(kith_domain catalogue
  catalogue/catalogue.cpp catalogue/group_list.cpp catalogue/group_masses.cpp catalogue/grouping.cpp
  catalogue/members.cpp catalogue/particles.cpp catalogue/properties.cpp catalogue/spheres.cpp
  catalogue/unwrapping.cpp exchange/sample_sort.cpp)
kith_add_portable_sources(kith_domain properties
  properties/describe.cpp properties/mass_curve.cpp properties/moments.cpp properties/radial_order.cpp)
kith_add_portable_sources(kith_domain subhaloes
  subhaloes/candidates.cpp subhaloes/edges.cpp subhaloes/hierarchy.cpp subhaloes/potentials.cpp subhaloes/quotas.cpp
  subhaloes/subhaloes.cpp subhaloes/unbinding.cpp subhaloes/waves.cpp)
target_include_directories(kith_domain PUBLIC include)
target_link_libraries(kith_domain PUBLIC kith_transport)
# The hot loops are in src/, and these take twice as long to compile at -O3.
target_compile_options(kith_domain PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O2>)
