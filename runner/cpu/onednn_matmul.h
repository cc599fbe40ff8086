#pragma once

#include <functional>
#include <string>

#include "runner/launch/shared_library.h"
#include "runner/library_gemm.h"

namespace tw::runner {

using MatrixCall = std::function<void(const void* a, const void* b, void* c)>;

/// One product by oneDNN 3's matmul primitive, on plain matrices of those types. What it makes lasts as long as the
/// process. Throws launch::Failure if the library cannot do it.
MatrixCall onednn_matmul(const launch::SharedLibrary& library, const LibraryGemm& product, const std::string& input,
                         const std::string& output);

}  // namespace tw::runner
