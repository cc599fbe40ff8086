#pragma once

namespace tw::results {

/// The name of an SQLite VFS that is the usual one less its shared memory. SQLite then refuses a file in WAL mode,
/// unless the connection locks it exclusively ("Use of WAL Without Shared-Memory" in wal.html). With the usual VFS it
/// follows whoever puts the file in that mode, at any time, which over a network would corrupt it.
const char* unshared_vfs();

}  // namespace tw::results
