/* C has no call for this, and trying precisions with printf takes longer than all else in a row. */
#include "codec/real.h"

#include <charconv>
#include <cmath>

size_t real_write(char *text, double real, bool narrow)
{
    double size = std::fabs(real);
    bool plain = size == 0 || (size >= 1e-4 && size < (narrow ? 1e9 : 1e17));
    std::chars_format format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    char *end = text + REAL_CHARS_MAX;
    std::to_chars_result result = narrow ? std::to_chars(text, end, static_cast<float>(real), format)
                                         : std::to_chars(text, end, real, format);
    return static_cast<size_t>(result.ptr - text);
}
