#pragma once

#include <stdexcept>

#include "cukiln/export.hpp"

namespace cukiln {

/// The base of everything that cukiln throws.
class CUKILN_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The driver, a device or the CUDA toolkit is missing or unusable.
class CUKILN_API SetupError : public Error {
 public:
  using Error::Error;
};

/// Source does not compile, or an image does not load.
class CUKILN_API CompileError : public Error {
 public:
  using Error::Error;
};

/// An argument or a name was refused. Nothing ran.
class CUKILN_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// The device cannot run the kernel with this grid, block or shared memory. Nothing ran.
class CUKILN_API LaunchError : public Error {
 public:
  using Error::Error;
};

/// A kernel failed while it ran. Launches are asynchronous, so a later wait reports it.
class CUKILN_API KernelFault : public Error {
 public:
  using Error::Error;
};

/// The device has too little free memory.
class CUKILN_API OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace cukiln
