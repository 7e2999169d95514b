package deploy

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// password is that of every user in these tests.
const password = "correct-horse"

// Only the test's own administration comes in without a login.
const securedProperties = `
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@%[3]s
listeners=SASL_SSL://%[1]s,PLAINTEXT://%[2]s,CONTROLLER://%[3]s
advertised.listeners=SASL_SSL://%[1]s,PLAINTEXT://%[2]s
controller.listener.names=CONTROLLER
listener.security.protocol.map=SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
ssl.keystore.type=PEM
ssl.keystore.location=%[4]s
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
log.dirs=%[5]s
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
`

// startSecuredKafka does Strimzi's part: it runs Apache Kafka with the chart's users, ACLs and topics.
func startSecuredKafka(t *testing.T, address, certificates string, rendered map[string][]manifest) (admin *stack.Kafka) {
	dir, open := t.TempDir(), stack.FreeAddress()
	keystore := writeFile(t, dir, "keystore.pem", readFile(t, certificates, "KEY")+readFile(t, certificates, "CERT"))
	properties := writeFile(t, dir, "properties", fmt.Sprintf(securedProperties, address, open, stack.FreeAddress(), keystore, filepath.Join(dir, "data")))
	java := func(args ...string) *exec.Cmd {
		return exec.Command("java", append([]string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", stack.Path(".tools", "kafka", "*")}, args...)...)
	}
	format := java("kafka.tools.StorageTool", "format", "--cluster-id", "bmNtcC10ZXN0LWJyb2tlcg", "--config", properties)
	for _, user := range rendered["KafkaUser"] {
		format.Args = append(format.Args, "--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", user.Metadata.Name, password))
	}
	output(t, format)
	serve(t, open, java("kafka.Kafka", properties))

	admin = stack.ConnectKafka(t, open, "ncmp")
	for _, topic := range rendered["KafkaTopic"] {
		admin.Create(t, kafka.TopicSpec{Name: topic.Spec.TopicName, Partitions: topic.Spec.Partitions, MaxRecordBytes: topic.Spec.Config["max.message.bytes"]})
	}
	var grants []*sarama.ResourceAcls
	for _, user := range rendered["KafkaUser"] {
		for _, rule := range user.Spec.Authorization.ACLs {
			grants = append(grants, rule.grantTo(t, user.Metadata.Name))
		}
	}
	admin.Admin(t, func(_ sarama.Client, cluster sarama.ClusterAdmin) { require.NoError(t, cluster.CreateACLs(grants)) })
	return admin
}

func (a acl) grantTo(t *testing.T, user string) *sarama.ResourceAcls {
	grant := &sarama.ResourceAcls{Resource: sarama.Resource{
		ResourceName:        a.Resource.Name,
		ResourcePatternType: map[string]sarama.AclResourcePatternType{"literal": sarama.AclPatternLiteral, "prefix": sarama.AclPatternPrefixed}[a.Resource.PatternType],
	}}
	require.NoError(t, grant.ResourceType.UnmarshalText([]byte(a.Resource.Type)))
	for _, operation := range a.Operations {
		allowed := &sarama.Acl{Principal: "User:" + user, Host: "*", PermissionType: sarama.AclPermissionAllow}
		require.NoError(t, allowed.Operation.UnmarshalText([]byte(operation)))
		grant.Acls = append(grant.Acls, allowed)
	}
	return grant
}

// kafkaUser is a client or a plugin.
type kafkaUser struct {
	*kafka.Cluster
	*kafka.Producer
}

func logIn(t *testing.T, address, certificates, name string) kafkaUser {
	cluster, err := kafka.NewCluster(kafka.Settings{
		Brokers: []string{address}, Protocol: "SASL_SSL", CAFile: filepath.Join(certificates, "CA"),
		Mechanism: "SCRAM-SHA-512", Username: name, Password: password, GroupPrefix: name, SessionTimeout: 10 * time.Second,
	}, name, zerolog.Nop())
	require.NoError(t, err)
	catalog := cluster.NewCatalog()
	producer := cluster.NewProducer(catalog)
	t.Cleanup(func() {
		_ = producer.Close()
		_ = catalog.Close()
	})
	return kafkaUser{cluster, producer}
}

// send takes headers as pairs of name and value.
func (u kafkaUser) send(t *testing.T, topic, key, value string, headers ...string) error {
	record := kafka.Record{Topic: topic, Key: []byte(key), Value: []byte(value)}
	for pair := range slices.Chunk(headers, 2) {
		record.Headers = append(record.Headers, kafka.Header{Key: pair[0], Value: pair[1]})
	}
	return u.Send(t.Context(), record)[0]
}

// await reads a topic, in a new group of the user's own, until a record holds some text.
func (u kafkaUser) await(t *testing.T, topic, text string) {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), stack.Patience)
	defer stop()
	u.Consume(ctx, strconv.FormatInt(time.Now().UnixNano(), 36), topic, func(_ context.Context, records []kafka.Record) error {
		if slices.ContainsFunc(records, func(r kafka.Record) bool { return bytes.Contains(r.Value, []byte(text)) }) {
			stop()
		}
		return nil
	})
	require.ErrorIs(t, ctx.Err(), context.Canceled, "no record on %s holds %s", topic, text)
}
