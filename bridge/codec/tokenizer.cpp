// On-Demand checks only what it is asked for, so this walks all of it, and checks bare words itself.
#include "codec/tokenizer.h"

#include <simdjson.h>
#include <vector>

#include "base/limits.h"

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

struct Tokenizer {
    ondemand::parser parser;
    std::vector<uint8_t> input; // with the padding that simdjson reads into
    std::vector<Token> tokens;
};

namespace
{

bool is_blank(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

bool skip_digits(const char *&at)
{
    const char *first = at;
    while (*at >= '0' && *at <= '9')
        at++;
    return at > first;
}

// Some byte that is no part of a number always follows the text.
bool is_number(std::string_view text)
{
    const char *at = text.data();
    at += *at == '-';
    if (*at == '0')
        at++;
    else if (!skip_digits(at))
        return false;
    if (*at == '.' && !skip_digits(++at))
        return false;
    if (*at == 'e' || *at == 'E') {
        at += at[1] == '+' || at[1] == '-' ? 2 : 1;
        if (!skip_digits(at))
            return false;
    }
    return at == text.data() + text.size();
}

// NOLINTBEGIN(misc-no-recursion): NESTING_MAX bounds it

// Most postings have no backslash at all, and then each string can stay where it is.
template <bool escapes> struct Walk {
    std::vector<Token> &tokens;

    simdjson_really_inline void add(TokenKind kind, std::string_view text) const
    {
        tokens.emplace_back();
        Token &token = tokens.back();
        token.text = reinterpret_cast<const uint8_t *>(text.data());
        token.size = static_cast<uint32_t>(text.size());
        token.kind = kind;
    }

    size_t open(TokenKind kind) const
    {
        add(kind, {});
        return tokens.size();
    }

    void close(size_t first) const
    {
        tokens[first - 1].size = static_cast<uint32_t>(tokens.size() - first);
    }

    simdjson_really_inline error_code scalar(ondemand::value &value, std::string_view text) const
    {
        while (is_blank(text.back()))
            text.remove_suffix(1);
        if (text.front() == '"') {
            text = {text.data() + 1, text.size() - 2};
            SIMDJSON_TRY(escapes ? value.get_string().get(text) : value.get_raw_json_string().error());
            add(TOKEN_STRING, text);
        } else if (is_number(text)) {
            add(TOKEN_NUMBER, text);
        } else if (text == "null" || text == "true" || text == "false") {
            add(text.front() == 'n' ? TOKEN_NULL : TOKEN_BOOLEAN, text);
        } else {
            return simdjson::NUMBER_ERROR;
        }
        return simdjson::SUCCESS;
    }

    simdjson_really_inline error_code any(ondemand::value &value, int depth) const
    {
        std::string_view text = value.raw_json_token();
        if (text.empty())
            return simdjson::INCOMPLETE_ARRAY_OR_OBJECT;
        if (text.front() != '{' && text.front() != '[')
            return scalar(value, text);
        if (depth == NESTING_MAX)
            return simdjson::DEPTH_ERROR;
        return text.front() == '{' ? object(value.get_object(), depth + 1)
                                   : array(value.get_array(), depth + 1);
    }

    simdjson_really_inline error_code name(ondemand::field &member) const
    {
        std::string_view text;
        if (escapes) {
            SIMDJSON_TRY(member.unescaped_key().get(text));
        } else {
            // Only a colon and blanks stand between the closing quote and the value.
            const char *end = member.value().raw_json_token().data() - 2;
            while (*end != '"')
                end--;
            text = {member.key().raw(), static_cast<size_t>(end - member.key().raw())};
        }
        add(TOKEN_STRING, text);
        return simdjson::SUCCESS;
    }

    [[gnu::flatten]] error_code object(simdjson::simdjson_result<ondemand::object> result, int depth) const
    {
        ondemand::object members;
        SIMDJSON_TRY(std::move(result).get(members));
        size_t first = open(TOKEN_OBJECT);
        for (auto next : members) {
            SIMDJSON_TRY(next.error());
            ondemand::field &member = next.value_unsafe();
            SIMDJSON_TRY(name(member));
            SIMDJSON_TRY(any(member.value(), depth));
        }
        close(first);
        return simdjson::SUCCESS;
    }

    error_code array(simdjson::simdjson_result<ondemand::array> result, int depth) const
    {
        ondemand::array values;
        SIMDJSON_TRY(std::move(result).get(values));
        size_t first = open(TOKEN_ARRAY);
        for (auto next : values) {
            SIMDJSON_TRY(next.error());
            SIMDJSON_TRY(any(next.value_unsafe(), depth));
        }
        close(first);
        return simdjson::SUCCESS;
    }
};

// NOLINTEND(misc-no-recursion)

error_code walk(Tokenizer &tokenizer, const uint8_t *json, size_t size)
{
    std::vector<uint8_t> &input = tokenizer.input;
    input.resize(std::max(input.size(), size + simdjson::SIMDJSON_PADDING));
    memset(mempcpy(input.data(), json, size), 0, simdjson::SIMDJSON_PADDING);
    ondemand::document document;
    SIMDJSON_TRY(tokenizer.parser.iterate(input.data(), size, input.size()).get(document));
    tokenizer.tokens.clear();
    SIMDJSON_TRY(memchr(json, '\\', size) ? Walk<true>{tokenizer.tokens}.object(document.get_object(), 1)
                                          : Walk<false>{tokenizer.tokens}.object(document.get_object(), 1));
    bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
}

const char *cause(error_code code)
{
    switch (code) {
    case simdjson::EMPTY:
        return "it is empty";
    case simdjson::INCORRECT_TYPE:
        return "it is not an object";
    case simdjson::UTF8_ERROR:
        return "it is not valid UTF-8";
    case simdjson::NUMBER_ERROR:
        return "a value is not a string, a number, true, false or null";
    case simdjson::STRING_ERROR:
        return "a string has a bad escape";
    case simdjson::UNESCAPED_CHARS:
        return "a string has a control character that is not escaped";
    case simdjson::UNCLOSED_STRING:
        return "a string is not closed";
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        return "it does not end with the object's closing brace";
    case simdjson::TRAILING_CONTENT:
        return "more follows the object";
    case simdjson::DEPTH_ERROR:
        return "it nests deeper than " G_STRINGIFY(NESTING_MAX) " levels";
    case simdjson::TAPE_ERROR:
        return "a comma, colon, quote or bracket is missing or misplaced";
    default:
        return simdjson::error_message(code);
    }
}

} // namespace

Tokenizer *tokenizer_new(void)
{
    return new Tokenizer;
}

void tokenizer_free(Tokenizer *tokenizer)
{
    delete tokenizer;
}

const Token *tokenizer_read(Tokenizer *tokenizer, const uint8_t *json, size_t size, const char **fault)
{
    if (tokenizer->input.size() + tokenizer->tokens.capacity() * sizeof(Token) > SCRATCH_BYTES_MAX)
        *tokenizer = Tokenizer();
    error_code code = size > 0 ? walk(*tokenizer, json, size) : simdjson::EMPTY;
    if (code == simdjson::SUCCESS)
        return tokenizer->tokens.data();
    *fault = cause(code);
    return nullptr;
}
