#include "sample.h"

#include "codec/binary.h"
#include "codec/writer_schema.h"

enum {
    /* Below this, a value takes the first branch and no items, so that a recursive type ends. */
    DEPTH_MAX = 12
};

typedef struct {
    unsigned variant;
    unsigned count; /* of the scalars so far, which makes them differ */
    Buffer *out;
} Sampler;

static void put_scalar(Sampler *sampler, const ValueType *type)
{
    uint8_t small = (uint8_t)(1 + sampler->count++ % 50);
    if (type->form == FORM_BOOLEAN) {
        buffer_append_byte(sampler->out, small % 2);
    } else if (type->form == FORM_INT || type->form == FORM_LONG || type->form == FORM_ENUM) {
        binary_put_long(sampler->out, small % (MIN(type->most, 50) + 1));
    } else if (type->form == FORM_STRING) {
        const char *text = type->meaning == MEANING_UUID ? "123e4567-e89b-12d3-a456-426614174000" : "u";
        binary_put_bytes(sampler->out, slice_of_text(text));
    } else if (type->form == FORM_BYTES) {
        binary_put_bytes(sampler->out, slice_of(&small, 1));
    } else if (type->form != FORM_NULL) {
        for (size_t left = type->size; left > 0; left--)
            buffer_append_byte(sampler->out, left == 1 ? small : 0);
    }
}

static void put_value(Sampler *sampler, const Plan *plan, int depth)
{
    if (plan->kind == PLAN_SCALAR || plan->kind == PLAN_DECIMAL) {
        put_scalar(sampler, &plan->type);
    } else if (plan->kind == PLAN_RECORD) {
        for (size_t i = 0; i < plan->count; i++)
            put_value(sampler, plan->parts[i], depth + 1);
    } else if (plan->kind == PLAN_UNION) {
        size_t branch =
            sampler->variant ? (sampler->variant + sampler->count) % plan->count : plan->count - 1;
        branch = depth < DEPTH_MAX ? branch : 0;
        binary_put_long(sampler->out, (int64_t)branch);
        put_value(sampler, plan->parts[branch], depth + 1);
    } else {
        for (unsigned i = 0; depth < DEPTH_MAX && i <= sampler->variant % 2; i++) {
            binary_put_long(sampler->out, 1);
            if (plan->kind == PLAN_MAP)
                binary_put_bytes(sampler->out, slice_of_text("text"));
            put_value(sampler, plan->parts[0], depth + 1);
        }
        binary_put_long(sampler->out, 0);
    }
}

void sample_put(const char *schema, unsigned variant, Buffer *out)
{
    g_autoptr(Error) error = NULL;
    g_autoptr(WriterSchema) compiled = writer_schema_new((const char *[]){schema, NULL}, &error);
    if (compiled == NULL)
        g_error("%s", error->message);
    put_value(&(Sampler){variant, 0, out}, writer_schema_plan(compiled), 0);
}
