package peer;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;

/**
 * Runs one job after another, so that later ones find their code compiled. A line of input names a
 * job's properties, and the next line ends that job.
 */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String path = input.readLine(); path != null; path = input.readLine()) {
            var properties = new Properties();
            try (var file = Files.newBufferedReader(Path.of(path))) {
                properties.load(file);
            }
            try (var streams = new KafkaStreams(Job.of(properties).topology(), properties)) {
                streams.setStateListener((state, earlier) -> System.out.println(state));
                streams.start();
                input.readLine();
            }
        }
    }
}
