#include "client/program/program.h"

int main(int argc, char** argv) { return rlserve::Main(argc, argv); }
