#pragma once

#include <memory>

#include "compiler/source/span.h"

namespace tw::python {

/// The file in UTF-8, if its first lines declare another encoding (PEP 263) that it is valid in. Else the same file.
std::shared_ptr<const SourceFile> decoded(std::shared_ptr<const SourceFile> file);

}  // namespace tw::python
