// The part of XLA's foreign function interface (xla/ffi/api/c_api.h, major version 0) that Kith's handlers use.
// It is a stable C ABI. Declaring it here spares every build a copy of jaxlib, and ties no wheel to one release of it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kith::python::xla {

enum class DataType : int { s32 = 4, s64 = 5, f32 = 11, f64 = 12 };
enum class Status : int { invalid_argument = 3, resource_exhausted = 8, internal = 13 };

/// A handler that is called with this extension is being asked to describe itself.
inline constexpr int kMetadataExtension = 1;

struct Extension {
  std::size_t size;
  int type;
  Extension* next;
};

/// Most structs start so.
struct Header {
  std::size_t size = 0;
  Extension* extension = nullptr;
};

struct Version {
  Header header;
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

struct MetadataExtension {
  Extension base;
  Metadata* metadata;
};

struct Buffer {
  Header header;
  DataType type;
  void* data;
  std::int64_t rank;
  std::int64_t* shape;
};

struct Buffers {
  Header header;
  std::int64_t count;
  int* kinds;
  Buffer** items;
};

struct Text {
  const char* data;
  std::size_t length;
};

struct ArrayAttribute {
  DataType type;
  std::size_t count;
  void* data;
};

enum class AttributeKind : int { array = 1, text = 4 };

struct Attributes {
  Header header;
  std::int64_t count;
  AttributeKind* kinds;
  Text** names;
  void** items;  ///< Each is an `ArrayAttribute` or a `Text`, since Kith passes no other kind.
};

struct Error;
struct Execution;

struct CreateErrorArguments {
  Header header;
  const char* message;
  Status status;
};

struct GetStreamArguments {
  Header header;
  Execution* execution;
  void* stream;
};

struct GetRunIdArguments {
  Header header;
  Execution* execution;
  std::int64_t run;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Error* (*create_error)(CreateErrorArguments*);
  const void* unused[3];
  Error* (*get_stream)(GetStreamArguments*);
  const void* also_unused[11];
  Error* (*get_run_id)(GetRunIdArguments*);  ///< Early versions end before this.
};

struct CallFrame {
  Header header;
  const Api* api;
  Execution* execution;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

using Handler = Error*(CallFrame*);

}  // namespace kith::python::xla
