package deploy

import (
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

var chart = stack.Path("deployments", "helm", "ncmp")

const (
	least      = "--set=auth.mode=none,database.urlSecret=database,kafka.brokers={kafka:9092}"
	everything = "--values=testdata/everything.yaml"
)

// manifest has the fields that the tests read, of any kind of object.
type manifest struct {
	APIVersion, Kind string
	Metadata         struct{ Name string }
	Spec             struct {
		// A Deployment's.
		Replicas int
		Strategy struct{ Type string }
		Template struct{ Spec pod }
		// A NetworkPolicy's.
		Ingress, Egress json.RawMessage
		// A Service's.
		Selector map[string]any
		Ports    []struct {
			Port       int
			TargetPort string
		}
		// A KafkaTopic's.
		TopicName  string
		Partitions int32
		Config     map[string]int
		// A KafkaUser's.
		Authentication *struct{ Type string }
		Authorization  struct{ ACLs []acl }
	}
}

type pod struct {
	Containers []struct {
		Name, Image string
		Env         []struct{ Name, Value string }
		Ports       []struct {
			Name          string
			ContainerPort int
		}
		VolumeMounts                  []struct{ Name, MountPath string }
		LivenessProbe, ReadinessProbe struct {
			HTTPGet struct{ Path, Port, Scheme string }
		}
	}
	Volumes []struct {
		Name     string
		EmptyDir *struct{ Medium string }
		Secret   struct {
			SecretName string
			Items      []struct{ Key, Path string }
		}
	}
}

type acl struct {
	Resource   struct{ Type, Name, PatternType string }
	Operations []string
}

// helm has a kubeconfig that names no cluster, so that it cannot reach that of whoever runs the tests.
func helm(t *testing.T, args ...string) *exec.Cmd {
	return withEnv(exec.Command("helm", args...), "KUBECONFIG="+writeFile(t, t.TempDir(), "kubeconfig", "{apiVersion: v1, kind: Config}"))
}

// render returns the chart's objects by kind.
func render(t *testing.T, args ...string) map[string][]manifest {
	t.Helper()
	found := map[string][]manifest{}
	documents := yaml.NewDecoder(strings.NewReader(output(t, helm(t, append([]string{"template", chart, "--namespace=telco"}, args...)...))))
	for {
		var document any
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return found
		}
		require.NoError(t, err)
		text, err := json.Marshal(document)
		require.NoError(t, err)
		var m manifest
		require.NoError(t, json.Unmarshal(text, &m))
		found[m.Kind] = append(found[m.Kind], m)
	}
}

// named returns the object of a kind and name.
func named(t *testing.T, rendered map[string][]manifest, kind, name string) manifest {
	t.Helper()
	i := slices.IndexFunc(rendered[kind], func(m manifest) bool { return m.Metadata.Name == name })
	require.GreaterOrEqual(t, i, 0, "no %s is named %s", kind, name)
	return rendered[kind][i]
}

func (m manifest) env() map[string]string {
	env := map[string]string{}
	for _, variable := range m.Spec.Template.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	return env
}

// binary is what a Deployment's image holds.
func (m manifest) binary() string {
	binary, _, _ := strings.Cut(path.Base(m.Spec.Template.Spec.Containers[0].Image), ":")
	return binary
}

// secretOf is the name of the Secret behind a Deployment's volume.
func (m manifest) secretOf(volume string) string {
	for _, v := range m.Spec.Template.Spec.Volumes {
		if v.Name == volume {
			return v.Secret.SecretName
		}
	}
	return ""
}

func TestTheChartRefusesValuesThatWouldNotWork(t *testing.T) {
	t.Parallel()
	output(t, helm(t, "lint", "--strict", chart, everything))
	const strimzi = "strimzi.enabled=true,strimzi.cluster=k,kafka.protocol=SASL_SSL,"
	for _, c := range [][2]string{
		{"auth.mode=", "choose auth.mode"},
		{"auth.mode=open", "/auth/mode"},
		{"auth.mode=basic", "needs auth.clientsSecret"},
		{"auth.mode=oidc,auth.oidc.issuer=https://login", "needs auth.oidc.audience"},
		{"database.urlSecret=", "database.urlSecret must"},
		{"kafka.brokers={kafka}", "/kafka/brokers/0"},
		{"kafka.topics.result=a", "'result'"},
		{"gateway.replica=3", "'replica'"},
		{"forwarder.env.NCMP_DATABASE_URL=postgres://db", "NCMP_DATABASE_URL"},
		{"monitoring.serviceMonitor=true", "needs networkPolicy.monitoring"},
		{"strimzi.enabled=true,strimzi.cluster=k", "need kafka.protocol"},
		{"defaults.resources.limits.memory=1GB", "not a quantity"},
		{"kafka.protocol=SASL_SSL,kafka.mechanism=OAUTHBEARER", "needs kafka.oauth.tokenUrl"},
		{"netconf.enabled=true", "netconf.loginsSecret must"},
		{"netconf.replicas=2", "/netconf/replicas"},
		{"netconf.autoscaling.enabled=true", "/netconf/autoscaling/enabled"},
		{"netconf.grpcSecret=certificate", "grpcSecret"},
		{"netconf.enabled=true,netconf.loginsSecret=logins,networkPolicy.egress[0].ports[0].port=9093", "netconf.egress"},
		{strimzi + "strimzi.topics.results.partitions=9", "strimzi.topics names results"},
		{strimzi + "strimzi.clients[0].name=app,strimzi.clients[0].topicPrefix=cm-", "which is NCMP's own"},
		{strimzi + "strimzi.plugins[0].name=ncmp", "NCMP's own consumer groups"},
		{strimzi + "strimzi.plugins[0].name=ncmp-r", "NCMP's own consumer groups"},
	} {
		printed, err := helm(t, "template", chart, least, "--set="+c[0]).CombinedOutput()
		if assert.Error(t, err, c[0]) {
			assert.Contains(t, string(printed), c[1])
		}
	}
}

func TestAServiceOverridesTheDefaults(t *testing.T) {
	t.Parallel()
	scalers := render(t, least, "--set=defaults.autoscaling.enabled=true,forwarder.autoscaling.enabled=false,coordinator.enabled=false")["HorizontalPodAutoscaler"]
	require.Len(t, scalers, 1)
	assert.Equal(t, "ncmp-gateway", scalers[0].Metadata.Name)
}

func TestTheChartsTopicsAreThoseOfTheServices(t *testing.T) {
	t.Parallel()
	var topics kafka.Topics
	for field, value := range reflect.ValueOf(&topics).Elem().Fields() {
		if name := field.Tag.Get("default"); name != "" {
			value.SetString(name)
		}
	}
	var rendered []kafka.TopicSpec
	for _, topic := range render(t, everything)["KafkaTopic"] {
		rendered = append(rendered, kafka.TopicSpec{Name: topic.Spec.TopicName, MaxRecordBytes: topic.Spec.Config["max.message.bytes"]})
	}
	assert.ElementsMatch(t, slices.Concat(topics.Specs(), []kafka.TopicSpec{{Name: "app.results"}, {Name: "app.Changes_1"}}), rendered)
}
