#pragma once

#include <string_view>

namespace tw::runner {

inline constexpr std::string_view kWorkerArgument = "--tilewright-worker";

/// Serves the process that started this one, until that lets go or dies. A program that opens devices begins with:
///
///     if (argc == 2 && argv[1] == tw::runner::kWorkerArgument) return tw::runner::worker_main();
int worker_main();

}  // namespace tw::runner
