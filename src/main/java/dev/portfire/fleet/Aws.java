package dev.portfire.fleet;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Text;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProviderChain;
import software.amazon.awssdk.auth.credentials.ContainerCredentialsProvider;
import software.amazon.awssdk.auth.credentials.EnvironmentVariableCredentialsProvider;
import software.amazon.awssdk.auth.credentials.InstanceProfileCredentialsProvider;
import software.amazon.awssdk.awscore.client.builder.AwsClientBuilder;
import software.amazon.awssdk.awscore.client.builder.AwsSyncClientBuilder;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.awscore.exception.AwsServiceException;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;

/**
 * How one of AWS's services, or a server like it, is reached. The SDK is never left to search: it
 * would end up asking the cloud's metadata address.
 *
 * @param credentials a file as ~/.aws/credentials is. Without one, the SDK's usual variables are
 *     read
 * @param instanceRole whether the machine's or the container's own role is used instead
 */
public record Aws(
    String region, @Nullable URI endpoint, @Nullable Path credentials, boolean instanceRole) {
  private static final int ATTEMPTS = 4;

  /** Each call is tried again after a broken connection, a 5xx or a request to slow down. */
  public <B extends AwsClientBuilder<B, C> & AwsSyncClientBuilder<B, C>, C> C client(
      B builder, Duration patience) {
    if (endpoint != null) {
      builder.endpointOverride(endpoint);
    }
    return builder
        .region(Region.of(region))
        .defaultsMode(DefaultsMode.STANDARD)
        .credentialsProvider(provider())
        .httpClientBuilder(
            UrlConnectionHttpClient.builder()
                .connectionTimeout(Duration.ofSeconds(5))
                .socketTimeout(patience))
        .overrideConfiguration(
            options ->
                options
                    .apiCallTimeout(patience.multipliedBy(ATTEMPTS))
                    .retryStrategy(
                        AwsRetryStrategy.standardRetryStrategy().toBuilder()
                            .maxAttempts(ATTEMPTS)
                            .circuitBreakerEnabled(false)
                            .build()))
        .build();
  }

  private AwsCredentialsProvider provider() {
    if (instanceRole) {
      return AwsCredentialsProviderChain.of(
          ContainerCredentialsProvider.builder().build(),
          InstanceProfileCredentialsProvider.create());
    }
    return credentials == null
        ? EnvironmentVariableCredentialsProvider.create()
        : () -> AwsCredentialsFile.read(credentials);
  }

  public static String reason(SdkException failure) {
    String text =
        failure instanceof AwsServiceException answer && answer.awsErrorDetails() != null
            ? answer.statusCode()
                + " "
                + requireNonNullElse(answer.awsErrorDetails().errorCode(), "")
            : Text.cause(failure);
    return text.startsWith("Unable to load credentials")
        ? "there are no credentials. Set portfire.aws.credentials-file or"
            + " portfire.aws.instance-role"
        : Text.printable(text.strip(), 200);
  }
}
