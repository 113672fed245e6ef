/* With printf and strtod, a real takes longer than all else in its row. */
#include "codec/real.h"

#include <charconv>
#include <cmath>
#include <string>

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

double real_read(const char *text, size_t size)
{
    double real = 0;
    if (std::from_chars(text, text + size, real).ec == std::errc())
        return real;
    // It takes no plus sign, and does not tell too large from too small.
    return g_ascii_strtod(std::string(text, size).c_str(), nullptr);
}
