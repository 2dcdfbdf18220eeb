#include "command.hpp"

int main(int argc, char** argv) { return kith::cli::runCommand(argc, argv); }
