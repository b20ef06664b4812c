package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The packaged service joins a fleet, in each of the guide's two ways. */
@Tag("lab-fleet")
@Timeout(3600)
class FleetServiceTest extends Packaged {
  private static final String ADDRESS = "127.213.0.11";

  /** Plays the shipped role against the lab's host, and returns how many tasks changed it. */
  private static int play(Cluster cluster, Map<String, Object> settings) {
    String variables =
        Api.JSON
            .valueToTree(
                Map.of(
                    "ansible_ssh_executable",
                    cluster.directory + "/ssh",
                    "ansible_ssh_transfer_method",
                    "piped",
                    "ansible_pipelining",
                    true,
                    "ansible_timeout",
                    600,
                    "ansible_python_interpreter",
                    "/usr/bin/python3",
                    "portfire_package",
                    Host.variable("LAB_DEB"),
                    "portfire_address",
                    ADDRESS,
                    "portfire_store_url",
                    cluster.fromLab(cluster.database),
                    "portfire_bucket",
                    Cluster.BUCKET,
                    "portfire_settings",
                    settings))
            .toString();
    String report =
        Cluster.sh(
            """
            export ANSIBLE_ROLES_PATH=$PWD/examples/fleet/roles PYTHONPATH=$TEST_ANSIBLE LC_ALL=C.UTF-8
            cd %s; export ANSIBLE_HOME=$PWD/ansible
            printf '#!/bin/bash\\nexec "$LAB_SHELL" "${@: -1}"\\n' >ssh; chmod +x ssh
            echo '[{hosts: all, gather_facts: false, roles: [portfire]}]' >play.yml
            python3 -m ansible playbook --inventory lab, --extra-vars %s play.yml
            """
                .formatted(cluster.directory, Shell.quote(variables)));
    return Integer.parseInt(report.replaceFirst("(?s).* changed=(\\d+) .*", "$1"));
  }

  private static List<String> states() {
    return Api.parse(Host.sh("portfire host list --json")).findValuesAsText("state");
  }

  @Test
  void theRoleAddsAHostAndDrainsItBeforeAChange() {
    try (var cluster = new Cluster()) {
      Cluster.sh(
          """
          cd %s; mkdir lab; echo unasked >database.password
          openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab \\
            -addext subjectAltName=DNS:lab.test -keyout lab/privkey.pem -out lab/fullchain.pem 2>/dev/null
          cp lab/fullchain.pem database-ca.pem
          """
              .formatted(cluster.directory));
      String bucket = cluster.fromLab(cluster.s3Endpoint());
      Map<String, Object> first = Map.of("s3.endpoint", bucket, "fleet.lease-ms", 150_000);
      assertThat(play(cluster, first)).isPositive();
      assertThat(states()).containsExactly("serving");
      String id = remembering("word");
      String word = recall(id);
      String daemon = show("portfire", "MainPID");
      List<String> vmms = vmms();

      assertThat(play(cluster, first)).isZero();
      assertThat(show("portfire", "MainPID")).isEqualTo(daemon);

      play(cluster, Map.of("s3.endpoint", bucket, "fleet.lease-ms", 160_000));
      assertThat(show("portfire", "MainPID")).isNotEqualTo(daemon);
      assertThat(vmms).isNotEmpty().noneMatch(Host::isAlive);
      assertThat(states()).containsExactly("serving");
      assertThat(recall(id)).startsWith("word-").isEqualTo(word);
      Host.sh("portfire sandboxes kill " + id + "; systemctl stop portfire");
    }
  }

  @Test
  void aSingleHostMovesItsDataAsRoot() {
    try (var cluster = new Cluster()) {
      Host.sh(INSTALL + "; portfire tenants create early; systemctl stop portfire");
      Host.sh(
          """
          cd /etc/portfire
          install -g portfire -m 640 <(echo %s) fleet.key
          install -g portfire -m 640 <(echo %s) aws.credentials
          printf '%%s\\n' 'store.url = %s' 's3.bucket = %s' 's3.endpoint = %s' 'aws.credentials-file = aws.credentials' \\
            'fleet.key-file = fleet.key' 'fleet.address = %s' 'fleet.lease-ms = 150000' >>portfire.conf
          cd; portfire store migrate; systemctl start portfire
          """
              .formatted(
                  Cluster.sh("cat " + cluster.directory + "/fleet.key"),
                  Shell.quote(Cluster.sh("cat " + cluster.directory + "/aws.credentials")),
                  cluster.fromLab(cluster.database),
                  Cluster.BUCKET,
                  cluster.fromLab(cluster.s3Endpoint()),
                  ADDRESS));
      assertThat(states()).hasSize(1);
      assertThat(Host.sh("portfire tenants list")).contains("early");
      assertThat(cluster.sql(String.class, "SELECT name FROM tenants")).contains("early");
      assertThat(Host.sh("systemctl stop portfire; find /var/lib/portfire -not -user portfire"))
          .isEmpty();
    }
  }
}
