#include "kafka/client.h"
#include "unit.h"

static ErrorKind kind_of(rd_kafka_resp_err_t code)
{
    g_autoptr(GHashTable) properties = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(properties, "bootstrap.servers", "unused");
    /* This handle is given no broker. */
    rd_kafka_t *handle = rd_kafka_new(RD_KAFKA_PRODUCER, NULL, NULL, 0);
    Kafka kafka = {.admin = {.kafka = &kafka, .handle = handle}, .properties = properties};
    g_mutex_init(&kafka.lock);
    g_autoptr(Error) error = NULL;
    client_fail(&kafka.admin, code, NULL, &error);
    g_mutex_clear(&kafka.lock);
    rd_kafka_destroy(handle);
    return error->kind;
}

/* A node that starts waits for Kafka only on this kind of error, and exits on any other. */
static void a_broker_that_goes_away_counts_as_unavailable(G_GNUC_UNUSED void **state)
{
    assert_int_equal(kind_of(RD_KAFKA_RESP_ERR__TRANSPORT), ERROR_UNAVAILABLE);
#if HAVE_DESTROY_BROKER
    assert_int_equal(kind_of(RD_KAFKA_RESP_ERR__DESTROY_BROKER), ERROR_UNAVAILABLE);
#endif
    assert_int_equal(kind_of(RD_KAFKA_RESP_ERR_NOT_COORDINATOR), ERROR_UNAVAILABLE);
    assert_int_equal(kind_of(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE), ERROR_UNAVAILABLE);
    assert_int_equal(kind_of(RD_KAFKA_RESP_ERR_INVALID_REQUEST), ERROR_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_broker_that_goes_away_counts_as_unavailable)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
