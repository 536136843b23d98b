# Writes OUTPUT, a source file that defines `rlserve::NAME`. If INPUT is a file, that is its bytes,
# as a std::string_view. If it is a folder, that is a std::span of its files' names and bytes.
function(literal file result)
  file(READ ${file} hex HEX)
  file(SIZE ${file} size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(${result} "std::string_view(\"${escaped}\", ${size})" PARENT_SCOPE)
endfunction()

if(IS_DIRECTORY ${INPUT})
  file(GLOB names RELATIVE ${INPUT} ${INPUT}/*.*)
  foreach(name IN LISTS names)
    literal(${INPUT}/${name} bytes)
    string(APPEND files "{\"${name}\", ${bytes}},\n")
  endforeach()
  set(definition "using EmbeddedFile = std::pair<std::string_view, std::string_view>;
constexpr EmbeddedFile kFiles[] = {${files}};
extern const std::span<const EmbeddedFile> ${NAME} = kFiles;")
else()
  literal(${INPUT} bytes)
  set(definition "extern const std::string_view ${NAME} = ${bytes};")
endif()
file(WRITE ${OUTPUT} "#include <span>
#include <string_view>
#include <utility>
namespace rlserve {
${definition}
}
")
