import java.util.Map;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/**
 * The rules of managed clusters. All topics have the first two, and the start of a topic's name chooses more.
 * A refusal names no setting, so that nobody can go by its words.
 */
public final class TopicPolicy implements CreateTopicPolicy, AlterConfigPolicy {
    private static final long MIB = 1 << 20;

    @Override
    public void validate(CreateTopicPolicy.RequestMetadata request) {
        judge(request.topic(), request.configs());
    }

    @Override
    public void validate(AlterConfigPolicy.RequestMetadata request) {
        judge(request.resource().name(), request.configs());
    }

    private static void judge(String topic, Map<String, String> settings) {
        refuseIf(number(settings, "max.message.bytes", 0) > 8 * MIB);
        refuseIf(number(settings, "segment.bytes", Long.MAX_VALUE) < 50 * MIB);
        if (topic.startsWith("strict")) {
            refuseIf(number(settings, "max.message.bytes", 0) > 2 * MIB);
            for (String name : settings.keySet()) {
                if (name.matches("segment\\..*|.*compaction\\.lag\\.ms|min\\.insync\\.replicas|unclean\\..*")) {
                    throw new InvalidConfigurationException("no");
                }
            }
        }
        refuseIf(topic.startsWith("forgetful") && number(settings, "retention.ms", 0) < 0);
    }

    private static long number(Map<String, String> settings, String name, long otherwise) {
        return settings.get(name) == null ? otherwise : Long.parseLong(settings.get(name));
    }

    private static void refuseIf(boolean broken) {
        if (broken) {
            throw new PolicyViolationException("no");
        }
    }

    @Override
    public void configure(Map<String, ?> properties) {}

    @Override
    public void close() {}
}
