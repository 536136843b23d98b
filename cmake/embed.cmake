# Writes OUTPUT, a source file that defines `std::string_view rlserve::NAME` as the bytes of INPUT.
file(READ ${INPUT} hex HEX)
file(SIZE ${INPUT} size)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE ${OUTPUT} "#include <string_view>
namespace rlserve {
extern const std::string_view ${NAME}(\"${escaped}\", ${size});
}
")
