# Writes FILES, which lie under ROOT, into the C++ source OUTPUT as kith::jit::embeddedHeaders().
set(entries "")
foreach(name ${FILES})
  file(READ ${ROOT}/${name} text)
  string(APPEND entries "    {\"src/${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"src/jit/gpu_kernel.hpp\"

std::span<const kith::jit::Header> kith::jit::embeddedHeaders() {
  static constexpr Header kHeaders[] = {
${entries}  };
  return kHeaders;
}
")
