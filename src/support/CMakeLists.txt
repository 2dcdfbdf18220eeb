kith_add_layer(support environment.cpp)
