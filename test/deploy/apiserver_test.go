package deploy

import (
	"crypto/rand"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

// startAPIServer returns the kubeconfig of a cluster that has no nodes and no controllers.
func startAPIServer(t *testing.T) (kubeconfig string) {
	dir, etcd, peer, api, token := t.TempDir(), stack.FreeAddress(), "http://"+stack.FreeAddress(), stack.FreeAddress(), rand.Text()
	serve(t, etcd, exec.Command("etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", "http://"+etcd, "--advertise-client-urls", "http://"+etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	stack.NewAuthority(t).Save(dir, "kubernetes")
	_, port, _ := net.SplitHostPort(api)
	certificate, key := filepath.Join(dir, "CERT"), filepath.Join(dir, "KEY")
	serve(t, api, exec.Command("kube-apiserver", "--etcd-servers=http://"+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", "--disable-admission-plugins=ServiceAccount",
		"--tls-cert-file="+certificate, "--tls-private-key-file="+key, "--token-auth-file="+writeFile(t, dir, "tokens", token+",admin,1,system:masters\n"),
		"--service-account-issuer=ncmp", "--service-account-key-file="+certificate, "--service-account-signing-key-file="+key))
	return writeFile(t, dir, "kubeconfig", fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin, namespace: telco}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: CA}}]
users: [{name: admin, user: {token: %s}}]`, api, token))
}

// The operators' own schemas are not at hand, so only the names and metadata of their objects are checked.
const anyShape = `
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]ss.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]ss}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`

func TestTheChartOnAnAPIServer(t *testing.T) {
	t.Parallel()
	kubeconfig := startAPIServer(t)
	command := func(tool string, args ...string) *exec.Cmd {
		return withEnv(exec.Command(tool, args...), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Join(filepath.Dir(kubeconfig), "cache"))
	}
	run := func(tool string, args ...string) string { return output(t, command(tool, args...)) }
	apply := func(manifests string, args ...string) *exec.Cmd {
		kubectl := command("kubectl", append([]string{"apply", "--server-side", "--validate=strict", "--warnings-as-errors", "--filename=-"}, args...)...)
		kubectl.Stdin = strings.NewReader(manifests)
		return kubectl
	}
	stack.Await(t, "the API server", func() bool { return command("kubectl", "get", "--raw=/readyz").Run() == nil })

	cluster := "apiVersion: v1\nkind: Namespace\nmetadata: {name: telco, labels: {pod-security.kubernetes.io/warn: restricted}}"
	for _, kind := range []string{"kafka.strimzi.io v1 KafkaTopic", "kafka.strimzi.io v1 KafkaUser", "monitoring.coreos.com v1 ServiceMonitor", "monitoring.coreos.com v1 PrometheusRule"} {
		names := strings.Fields(kind)
		cluster += fmt.Sprintf(anyShape, names[0], names[1], names[2], strings.ToLower(names[2]))
	}
	output(t, apply(cluster))
	run("kubectl", "wait", "--for=condition=Established", "--timeout=90s", "customresourcedefinitions", "--all")

	// A warning is an error here, so the pods meet the restricted Pod Security Standard.
	rendered := run("helm", "template", chart, everything)
	output(t, apply(rendered, "--dry-run=server"))
	require.Error(t, apply(strings.ReplaceAll(rendered, "runAsNonRoot: true", "runAsNonRoot: false"), "--dry-run=server").Run())
	run("helm", "install", "all", chart, everything, "--set=name=full")

	deployments := func() string {
		return run("kubectl", "get", "deployments", "--selector=app.kubernetes.io/part-of=ncmp",
			`--output=jsonpath={range .items[*]}{.metadata.generation} {.spec.replicas} {..image}; {end}`)
	}
	run("helm", "install", "front", chart, least, "--set=forwarder.enabled=false")
	run("helm", "install", "ledger", chart, least, "--set=gateway.enabled=false,coordinator.enabled=false,auth.mode=")
	run("helm", "upgrade", "front", chart, "--reuse-values", "--set=gateway.tag=next")
	run("helm", "upgrade", "ledger", chart, "--reuse-values", "--set=forwarder.replicas=5")
	assert.Equal(t, "1 2 ncmp/subscription-coordinator:v0.1.0; 2 5 ncmp/response-forwarder:v0.1.0; 2 2 ncmp/ncmp-gateway:next; ", deployments())
	run("helm", "rollback", "front")
	run("helm", "uninstall", "ledger")
	assert.Equal(t, "1 2 ncmp/subscription-coordinator:v0.1.0; 3 2 ncmp/ncmp-gateway:v0.1.0; ", deployments())
}
