package deploy

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const withStrimzi = "--set=strimzi.enabled=true,strimzi.cluster=k"

func TestGoGetsNineTenthsOfTheMemoryLimit(t *testing.T) {
	t.Parallel()
	limitOf := func(values string) string {
		return named(t, render(t, least, "--values="+writeFile(t, t.TempDir(), "values.yaml", values)), "Deployment", "ncmp-gateway").env()["GOMEMLIMIT"]
	}
	assert.Equal(t, "966367641", limitOf("{}"))
	for limit, bytes := range map[string]int{"500Mi": 500 << 20, "2.5Gi": 5 << 29, "2G": 2e9, "600000k": 6e8, "3000000000": 3e9, `"1e9"`: 1e9} {
		assert.Equal(t, strconv.Itoa(bytes/10*9), limitOf("gateway: {resources: {limits: {memory: "+limit+"}}}"), limit)
	}
	assert.Equal(t, "700MiB", limitOf("gateway: {env: {GOMEMLIMIT: 700MiB}}"))
	assert.Empty(t, limitOf("defaults: {resources: {limits: null}}"))
}

func TestEachPodHasATemporaryDirectoryOnDisk(t *testing.T) {
	t.Parallel()
	for _, deployment := range render(t, everything)["Deployment"] {
		pod := deployment.Spec.Template.Spec
		assert.Equal(t, deployment.env()["TMPDIR"], pod.Containers[0].VolumeMounts[0].MountPath)
		require.NotNil(t, pod.Volumes[0].EmptyDir)
		assert.Empty(t, pod.Volumes[0].EmptyDir.Medium)
	}
}

func TestAPodMountsTheSecretOfItsKafkaUser(t *testing.T) {
	t.Parallel()
	secretOf := func(args ...string) string {
		return named(t, render(t, append(args, least, "--set=gateway.kafkaUser=prod-gateway")...), "Deployment", "ncmp-gateway").secretOf("kafka")
	}
	for _, protocol := range []string{"--set=kafka.protocol=SSL", "--set=kafka.protocol=SASL_SSL"} {
		assert.Equal(t, "prod-gateway", secretOf(protocol, withStrimzi))
		assert.Equal(t, "own", secretOf(protocol, withStrimzi, "--set=gateway.kafkaSecret=own"))
	}
	assert.Equal(t, "ncmp-gateway", secretOf("--set=kafka.protocol=SASL_SSL"), "without Strimzi, a user's name need not be fit for a Secret")
	assert.Empty(t, secretOf("--set=kafka.protocol=SSL"))
}

func TestTopicsHaveTheSettingsThatStrimziShouldKeep(t *testing.T) {
	t.Parallel()
	rendered := render(t, everything, `--set=strimzi.topicConfig.max\.message\.bytes=10000000`)
	for name, want := range map[string][3]int{
		"cm-events":         {2, 604800000, 10000000},
		"dmi-cm-events":     {3, 86400000, 10000000},
		"ncmp-async-m2m":    {2, 604800000, 10000000},
		"ncmp-dead-letters": {2, 604800000, 16 << 20},
	} {
		topic := named(t, rendered, "KafkaTopic", name)
		assert.Equal(t, "kafka.strimzi.io/v1", topic.APIVersion)
		assert.Equal(t, want, [3]int{int(topic.Spec.Partitions), topic.Spec.Config["retention.ms"], topic.Spec.Config["max.message.bytes"]}, name)
	}
}

func TestTheNETCONFPluginIsOnePodThatAloneReachesDevices(t *testing.T) {
	t.Parallel()
	assert.Len(t, render(t, least)["Deployment"], 3, "it is off by default")

	const url = "grpc://ncmp-netconf-grpc.telco.svc:9194"
	rendered := render(t, least, withStrimzi, "--values="+writeFile(t, t.TempDir(), "values.yaml", `
defaults: {replicas: 4, autoscaling: {enabled: true}}
kafka: {protocol: SSL, pluginTopics: {"`+url+`": for-netconf}}
networkPolicy: {egress: [{ports: [{port: 9093}]}]}
netconf: {enabled: true, loginsSecret: logins, egress: [{ports: [{port: 830}]}]}`))
	plugin := named(t, rendered, "Deployment", "ncmp-netconf")
	assert.Equal(t, 1, plugin.Spec.Replicas)
	assert.Equal(t, "Recreate", plugin.Spec.Strategy.Type)
	assert.Len(t, rendered["HorizontalPodAutoscaler"], 3)
	assert.Equal(t, url, plugin.env()["NCMP_DMI_URLS"])
	assert.Equal(t, "for-netconf", named(t, rendered, "KafkaUser", "ncmp-netconf").Spec.Authorization.ACLs[0].Resource.Name)

	own, gateways := named(t, rendered, "NetworkPolicy", "ncmp-netconf").Spec, named(t, rendered, "NetworkPolicy", "ncmp-gateway").Spec
	assert.Contains(t, string(own.Egress), `{"port":830}`)
	assert.Contains(t, string(own.Egress), `{"port":9093}`)
	assert.NotContains(t, string(own.Ingress), "8094")
	assert.NotContains(t, string(gateways.Egress), "830")
	assert.Contains(t, string(gateways.Ingress), `"netconf"`)
}

func TestONAPsPluginGetsAPortAndItsGroupAndThePolicyExecutorItsCallers(t *testing.T) {
	t.Parallel()
	rendered := render(t, least, withStrimzi, "--values="+writeFile(t, t.TempDir(), "values.yaml", `
kafka: {protocol: SSL}
auth: {mode: basic, clientsSecret: clients, pluginPort: {client: onap, from: [{podSelector: {matchLabels: {app: dmi}}}]}}
policy: {url: "http://executor:8093"}
strimzi: {plugins: [{name: dmi, onapGroup: ncmp-group}]}`))
	assert.Equal(t, ":8079", named(t, rendered, "Deployment", "ncmp-gateway").env()["NCMP_AUTH_PLUGIN_ADDR"])
	named(t, rendered, "Service", "ncmp-gateway-plugin")
	assert.Contains(t, string(named(t, rendered, "NetworkPolicy", "ncmp-gateway").Spec.Ingress), `{"from":[{"podSelector":{"matchLabels":{"app":"dmi"}}}],"ports":[{"port":8079}]}`)
	for _, caller := range []string{"ncmp-gateway", "ncmp-forwarder"} {
		assert.Equal(t, "http://executor:8093", named(t, rendered, "Deployment", caller).env()["NCMP_POLICY_URL"])
	}
	var resources []string
	for _, acl := range named(t, rendered, "KafkaUser", "dmi").Spec.Authorization.ACLs {
		resources = append(resources, acl.Resource.Name)
	}
	assert.Subset(t, resources, []string{"ncmp-events", "ncmp-group"})
}
