package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

const switchModule = `module switch { namespace "urn:switch"; prefix sw;
  container interfaces { list interface { key name; leaf name { type string; } leaf alias { type string; } container state { leaf mtu { type uint16; } } } }
  container protocols { list protocol { key "identifier name"; leaf identifier { type string; } leaf name { type string; } } }
  list ME { key id; leaf id { type string; } container attributes { leaf userLabel { type string; } } } }`

func TestPathsMatchOrSayWhyNot(t *testing.T) {
	s, _ := startSubscribing(t)
	models := http.NewServeMux()
	models.HandleFunc("/dmi/v1/ch/sw2/modules", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"schemas":[{"moduleName":"switch","revision":"2026-01-01"}]}`))
	})
	models.HandleFunc("/dmi/v1/ch/sw2/moduleResources", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode([]object{{"moduleName": "switch", "revision": "2026-01-01", "yangSource": switchModule}})
	})
	modelPlugin := httptest.NewServer(models)
	t.Cleanup(modelPlugin.Close)
	s.Register(t, object{"dmiDataPlugin": "grpc://" + s.Stub.GRPC, "dmiModelPlugin": modelPlugin.URL, "createdCmHandles": []object{
		{"cmHandle": "sw2", "alternateId": "/SubNetwork=West/ME=1"},
	}}).Expect(200)
	s.AwaitState(t, "READY", "sw2")

	changes := map[string]string{
		"state": "/interfaces/interface[name=eth0]/state/mtu", "named": "/protocols/protocol[identifier=BGP][name=main]",
		"positional": "/switch:protocols/protocol=BGP,main", "swapped": "/switch:protocols/protocol=main,BGP", "3gpp": "/ME=1#/attributes/userLabel",
	}
	wanted := map[string][]string{
		"/interfaces/interface[name=*]/state": {"state"}, "/protocols/protocol[name=main][identifier=BGP]": {"named", "positional"},
		"/protocols/protocol[name=main]": {"named", "positional"}, "/protocols/protocol=main": {"swapped"}, "/ME=1/attributes": {"3gpp"},
	}
	topic := s.Kafka.NewTopic(t)
	for path := range wanted {
		subscribe(t, s, path, stack.Predicate(targets("sw2"), path), "topic", topic.Name)
		assert.NotContains(t, s.AwaitSubscription(t, path, "ACCEPTED").Body, "warnings", path)
	}
	for id, target := range changes {
		s.Kafka.Publish(t, changeOf(s, id, "sw2", time.Now(), target))
	}
	s.Kafka.AwaitCommitted(t, "routing", s.Topics.ChangesIn)
	got := map[string][]kafka.Record{}
	for _, record := range topic.All(t) {
		got[record.Header("ce_subscriptionid")] = append(got[record.Header("ce_subscriptionid")], record)
	}
	for path, ids := range wanted {
		assert.ElementsMatch(t, ids, changeIDs(got[path]), path)
	}

	for path, cause := range map[string]string{
		"/interfaces/iface": "the device's modules have no /interfaces/iface", "/interfaces/interface[alias='up']": "names its entries only by name",
		"/interfaces/../ME": `".." is not the name of a node`,
	} {
		_, notes := ncmpctl(t, nil, 0, "", "subscriptions", "create", path, "sw2", "--path", path, "--wait", "90s", "--gateway", s.Gateways[0].URL())
		assert.True(t, strings.HasPrefix(notes, "warning: on sw2, "+path+": "), notes)
		assert.Contains(t, notes, cause)
	}
	job := s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "job", "dataNodeSelector": `/SubNetwork[id="West"]/ME[id="1"]/attributes OR /SubNetwork[id="West"]/ME[id="1"]/attrs`})
	var shown stack.Subscription
	job.Expect(201).Into(&shown)
	assert.Equal(t, []string{"/attrs: the device's modules have no /attrs"}, shown.Warnings)
}
