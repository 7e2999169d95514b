package deploy

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// pods does the kubelet's and DNS's part: it prepares a process for each
// Deployment, with its Secrets in files and loopback addresses for Services.
func pods(t *testing.T, rendered map[string][]manifest, secrets map[string]string) map[string]*stack.Process {
	addresses := map[string]string{} // by component and port name
	for _, deployment := range rendered["Deployment"] {
		container := deployment.Spec.Template.Spec.Containers[0]
		for _, port := range container.Ports {
			addresses[container.Name+port.Name] = stack.FreeAddress()
		}
	}
	var names []string
	for _, service := range rendered["Service"] {
		for _, port := range service.Spec.Ports {
			names = append(names, fmt.Sprintf("%s.telco.svc:%d", service.Metadata.Name, port.Port), addresses[fmt.Sprint(service.Spec.Selector["app.kubernetes.io/component"])+port.TargetPort])
		}
	}
	processes := map[string]*stack.Process{}
	for _, deployment := range rendered["Deployment"] {
		pod, root := deployment.Spec.Template.Spec, t.TempDir()
		container, local := pod.Containers[0], slices.Clone(names)
		for i, mount := range container.VolumeMounts {
			require.Equal(t, mount.Name, pod.Volumes[i].Name)
			dir, secret := filepath.Join(root, mount.Name), pod.Volumes[i].Secret
			if pod.Volumes[i].EmptyDir != nil {
				local = append(local, mount.MountPath, t.TempDir())
				continue
			}
			local = append(local, mount.MountPath+"/", dir+"/")
			for _, item := range secret.Items {
				require.Contains(t, secrets, secret.SecretName+"/"+item.Key)
				writeFile(t, dir, item.Path, secrets[secret.SecretName+"/"+item.Key])
			}
			for name, text := range secrets {
				if key, found := strings.CutPrefix(name, secret.SecretName+"/"); found && len(secret.Items) == 0 {
					writeFile(t, dir, key, text)
				}
			}
		}
		for _, port := range container.Ports {
			local = append(local, fmt.Sprintf("_ADDR=:%d", port.ContainerPort), "_ADDR="+addresses[container.Name+port.Name])
		}
		binary := deployment.binary()
		help := output(t, stack.Command(binary, nil, "--help"))
		var env []string
		for _, variable := range container.Env {
			if strings.HasPrefix(variable.Name, "NCMP_") {
				assert.Contains(t, help, "\n"+strings.TrimSuffix(variable.Name, "_FILE"), "%s does not read it", binary)
			}
			env = append(env, strings.NewReplacer(local...).Replace(variable.Name+"="+variable.Value))
			require.NotRegexp(t, `\.svc:|=/(etc|var)/|=:\d`, env[len(env)-1], "nothing in the chart answers to this")
		}
		p := stack.NewProcess(t, binary, env)
		p.HTTP, processes[container.Name] = addresses[container.Name+"http"], p
	}
	return processes
}

func secretsFor(t *testing.T, rendered map[string][]manifest, authority *stack.Authority) map[string]string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	secrets := map[string]string{
		"login/password": password, "database/url": newDatabase(t),
		"clients/clients.yaml": fmt.Sprintf(`clients:
  - {name: app, passwordHash: %[1]q, roles: [read, write]}
  - {name: operator, passwordHash: %[1]q, roles: [admin]}
  - {name: stub, passwordHash: %[1]q, roles: [plugin], plugins: ["grpc://127.0.0.1:*", "http://127.0.0.1:*"]}`, hash),
	}
	for _, prefix := range []string{"", "gateway-", "forwarder-", "coordinator-", "config-"} {
		dir := t.TempDir()
		authority.Save(dir, "ncmp-"+prefix+"grpc.telco.svc")
		for key, file := range map[string]string{"tls.crt": "CERT", "tls.key": "KEY", "ca.crt": "CA"} {
			secrets[prefix+"certificate/"+key] = readFile(t, dir, file)
		}
	}
	// Strimzi is replacing its CA's key, and the broker's certificate is still the old CA's.
	renewed := t.TempDir()
	stack.NewAuthority(t).Save(renewed, "kafka")
	secrets["cluster-ca/ca.crt"], secrets["cluster-ca/ca-2030-01-01T00-00-00Z.crt"] = readFile(t, renewed, "CA"), secrets["certificate/ca.crt"]
	for _, user := range rendered["KafkaUser"] {
		secrets[user.Metadata.Name+"/password"] = password
	}
	return secrets
}

func newDatabase(t *testing.T) (url string) {
	for _, variable := range stack.New(t, stack.Options{}).Env {
		if url, found := strings.CutPrefix(variable, "NCMP_DATABASE_URL="); found {
			return url
		}
	}
	return ""
}

func TestTheChartsPodsWorkWithExactlyItsACLs(t *testing.T) {
	t.Parallel()
	authority, certificates, broker := stack.NewAuthority(t), t.TempDir(), stack.FreeAddress()
	authority.Save(certificates, "ncmp")
	rendered := render(t, everything, "--set=kafka.brokers={"+broker+"}")
	admin := startSecuredKafka(t, broker, certificates, rendered)
	services := pods(t, rendered, secretsFor(t, rendered, authority))
	assert.Contains(t, services["forwarder"].Env, "NCMP_MAX_OPEN_TARGETS=3000000")
	for _, p := range services {
		p.Start()
	}

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: authority.Client()}, Timeout: stack.Patience}
	defer client.CloseIdleConnections()
	call := func(user, method, url, body string) (int, string) {
		request, err := http.NewRequest(method, url, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Content-Type", "application/json")
		request.SetBasicAuth(user, password)
		response, err := client.Do(request)
		if err != nil {
			return 0, err.Error()
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(answer)
	}
	awaitText := func(user, url, text string) (body string) {
		t.Helper()
		stack.Await(t, text+" at "+url, func() bool {
			_, body = call(user, http.MethodGet, url, "")
			return strings.Contains(body, text)
		})
		return body
	}
	for _, deployment := range rendered["Deployment"] {
		container := deployment.Spec.Template.Spec.Containers[0]
		for _, probe := range []struct{ Path, Port, Scheme string }{container.LivenessProbe.HTTPGet, container.ReadinessProbe.HTTPGet} {
			awaitText("", probe.Scheme+"://"+services[container.Name].HTTP+probe.Path, `{"status":"UP"}`)
		}
	}
	gateway := "https://" + services["gateway"].HTTP
	expect := func(status int, user, method, path, body string) {
		t.Helper()
		got, answer := call(user, method, gateway+path, body)
		require.Equal(t, status, got, answer)
	}
	app, vendor := logIn(t, broker, certificates, "app"), logIn(t, broker, certificates, "vendor")

	for _, device := range []string{"device-1", "device-2"} {
		awaitText("app", gateway+"/ncmp/v1/ch/"+device, `"READY"`)
		expect(200, "app", http.MethodGet, stack.DataPath(device, "radio:node/name")+"&topic=app.results", "")
		app.await(t, "app.results", `"`+device+`"`)
	}
	app.await(t, "ncmp-events", "device-1")

	// Subscriptions, and changes in transactions.
	const predicates = `"predicates":[{"targetFilter":["device-3"],"scopeFilter":{"datastore":"` + stack.Running + `","xpathFilter":["/note"]}}]`
	require.NoError(t, app.send(t, "cm-avc-subscription", "", `{"data":{"subscriptionId":"by-message",`+predicates+`}}`, stack.Event("subscriptionCreateRequest")...))
	app.await(t, "cm-avc-subscription-response", `"acceptedTargets":["device-3"]`)
	vendor.await(t, "ncmp-dmi-cm-avc-subscription", "device-3")
	expect(201, "app", http.MethodPost, stack.SubscriptionsPath, `{"subscriptionId":"by-rest","topic":"app.Changes_1",`+predicates+`}`)
	awaitText("app", gateway+stack.SubscriptionPath("by-rest"), `"state":"ACCEPTED"`)
	expect(201, "app", http.MethodPost, stack.DataPath("device-3", "/"), `{"note":"changed"}`)
	app.await(t, "cm-events", "changed")
	app.await(t, "app.Changes_1", "changed")

	// Requests by message, and their refusal.
	read, err := json.Marshal(object{"operations": []object{stack.Read("by-message", "radio:node", "device-4")}})
	require.NoError(t, err)
	for body, answer := range map[string]string{string(read): "by-message", "[": "400"} {
		require.NoError(t, app.send(t, "ncmp-async-requests", "", body, stack.Event("request", "ce_destination", "app.results")...))
		app.await(t, "app.results", answer)
	}

	require.NoError(t, vendor.send(t, "dmi-device-heartbeat", "device-5", `{"data":{"trustLevel":"NONE"}}`, "ce_specversion", "1.0", "ce_id", "device-5"))
	app.await(t, "ncmp-inventory-events", "NONE")
	admin.Publish(t, kafka.Record{Topic: "champ-raw-events", Value: fmt.Appendf(nil,
		`{"body":{"operation":"STORE","timestamp":%d,"transaction-id":"1","vertex":{"key":1,"type":"pserver","properties":{"hostname":"vertex-1"}}}}`, time.Now().UnixMilli())})
	app.await(t, "spike-events", "vertex-1")

	// Each service writes a dead letter, and the gateway replays them.
	for _, topic := range []string{"ncmp-async-m2m", "dmi-device-heartbeat", "dmi-ncmp-cm-avc-subscription"} {
		require.NoError(t, vendor.send(t, topic, "", "nonsense"))
		awaitText("operator", gateway+"/ncmp/v1/dead-letters", topic)
	}
	var list struct{ DeadLetters []struct{ ID string } }
	require.NoError(t, json.Unmarshal([]byte(awaitText("operator", gateway+"/ncmp/v1/dead-letters", "id")), &list))
	require.Len(t, list.DeadLetters, 3)
	for _, letter := range list.DeadLetters {
		expect(200, "operator", http.MethodPost, "/ncmp/v1/dead-letters/"+letter.ID+"/replay", "")
	}
	awaitText("", "http://"+services["forwarder"].HTTP+"/actuator/prometheus", `ncmp_consumer_lag_records{group="ncmp-results"`)
	for name, p := range services {
		assert.NotRegexp(t, `(?i)not authorized|authorization failed|`+password, p.Log(), name)
	}

	// The ACLs allow no more than that.
	expect(401, "nobody", http.MethodGet, "/ncmp/v1/ch/device-1", "")
	admin.Create(t, kafka.TopicSpec{Name: "payroll"})
	expect(400, "app", http.MethodGet, stack.DataPath("device-1", "radio:node")+"&topic=payroll", "")
	require.ErrorIs(t, app.send(t, "ncmp-async-m2m", "", "forged"), kafka.ErrUnknownTopic)
	require.ErrorIs(t, app.send(t, "cm-events", "", "forged"), kafka.ErrRefused)
	require.ErrorIs(t, vendor.send(t, "app.results", "", "forged"), kafka.ErrUnknownTopic)
}
