#include "runner/worker.h"

// The worker of the tests, as `tune` is its own.
int main() { return tw::runner::worker_main(); }
