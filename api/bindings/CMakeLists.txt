# What the C and Python interfaces share.
kith_add_layer(bindings named_arrays.cpp ranks.cpp)
target_link_libraries(kith_bindings PUBLIC kith_api kith_comm kith_support PRIVATE kith_domain)
