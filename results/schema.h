#pragma once

#include "results/database.h"

namespace tw::results {

inline constexpr int kSchemaVersion = 3;

/// The version of the schema in the file; 0 if the file is empty.
/// Throws StoreError if the file is not a store, or is from a later release.
int schema_version(const Database& database);

/// Makes an empty file a store, or brings an older store up to date, in one transaction.
/// Throws as `schema_version` does, and if the file cannot be written.
void migrate(const Database& database);

}  // namespace tw::results
