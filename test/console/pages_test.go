package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func start(t *testing.T) (*stack.Stack, *browser) {
	s := stack.Start(t, stack.Options{Coordinators: true, ConfigManagers: true, Env: []string{"NCMP_HEALTH_INTERVAL=500ms"}})
	return s, newBrowser(t, s.Gateways[0].URL())
}

func TestAPreviewAndAWrite(t *testing.T) {
	s, b := start(t)
	s.CreateReady(t, "grpc://"+s.Stub.GRPC, stack.IDs("node", 1000)...)
	assert.Contains(t, stack.Shell(t, t.TempDir(), []string{"NCMP_GATEWAY_URL=" + s.Gateways[0].URL()}, `
		seq -f node-%g 1000 > devices.csv
		echo '{"cell":[{"id":1,"power-dbm":33}]}' > cell.json
		bin/ncmpctl write patch radio:node/cell=1 -f cell.json --targets devices.csv --dry-run
		bin/ncmpctl write patch radio:node/cell=1 -f cell.json --targets devices.csv
		bin/ncmpctl read node-7 radio:node/cell=1`), `"power-dbm": 33`)

	b.open("/")
	b.sees(`1,010 handles 1,010 ready 0 advised 0 locked Results [\d,]+ succeeded 0 failed`)
	b.sees(`grpc://` + s.Stub.GRPC + ` up 1,005`)
	assert.NotEqual(t, "0", b.evaluate(`Math.max(...[...document.querySelectorAll(".plot .good")].map(bar => bar.getBoundingClientRect().height))`))
	b.follow(`#recent tbody tr:first-child a`)
	b.follow(`.cards a`)
	b.follow(`a[href$="/results/1"]`)
	b.sees(`Result of node-7 .* radio:cell=1 id 1 band \w+ power-dbm 33`)
	b.looks("result")
	b.open("/ui")
	b.follow(`#recent tbody tr:nth-child(2) a`)
	b.sees(`completed 1,000 targets 0 pending 1,000 succeeded`)

	b.follow(`nav a[href$=previews]`)
	b.sees(`data-operation patch radio:node/cell=1 completed`)
	b.looks("previews")
	b.follow(`tbody a`)
	b.sees(`The plan Nothing was written. 9\d\d devices would change .* /radio:node/cell=1/power-dbm .* 33 .* Stages`)
	b.looks("dry-run")
	b.sees(`validate in 1 out 1 errors 0 resolve in 1 out 1,000 errors 0 plan .* dispatch .* forward`)
	b.press(`.stages a[href="?stage=dispatch"]`)
	b.sees(`dispatch: records.out 100 kept .*"sent": false`)
	b.looks("preview")
	assert.Equal(t, "25", b.count(".record"))
}

func TestFaultsShowAsTheyHappen(t *testing.T) {
	s, b := start(t)
	topic := s.Kafka.NewTopic(t)
	b.open("/ui")
	b.sees(`No async request in the last hour`)
	s.Create(t, "http://"+stack.FreeAddress(), "", "unreachable")
	b.sees(`11 handles 10 ready .* down 1 data`)

	release := make(chan struct{})
	plugin := stack.NewPlugin(t, func(_ http.ResponseWriter, r *http.Request, _ stack.Call) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
	})
	targets := append(s.CreateReady(t, plugin.URL, stack.IDs("slow", 400)...), "ghost-1", "ghost-2", "unreachable", "device-1")
	id := s.Batch(t, topic, "", stack.Write("patch", "radio:node/cell=1", `{"cell":[{"id":1}]}`, targets...)).RequestID()
	b.follow(`#recent a[href$="` + id + `"]`)
	b.sees(`running 404 targets 400 pending 1 succeeded 3 failed`)
	b.sees(`not written 100 cm handle reference\(s\) not found 2 ghost-1, ghost-2 not written 101 cm handle\(s\) not ready 1 unreachable`)

	b.press(".confirm summary")
	release <- struct{}{}
	b.sees(`399 pending 2 succeeded .* Cancel the request`) // the update has left the question open
	b.looks("request")
	b.press(".confirm button")
	b.sees(`by its sender or an admin.* cancelled 121 request cancelled before`)
	close(release)
	b.sees(`cancelled 404 targets 0 pending`)
	b.follow(`a[href$="statusCode=100"]`)
	b.sees(`Result ghost-1 patch not written 100 ghost-2 patch not written 100 2 in all`)
	b.looks("targets")
	b.open("/ui/requests/" + id + "/targets")
	b.enter("[name=text]", "SLOW-3")
	b.sees(`100 of 111, page 1`)
	b.follow("[rel=next]")
	b.sees(`11 of 111, page 2`)

	b.follow(`nav a[href$=requests]`)
	b.sees(id[:8] + ` .* cancelled`)
	b.looks("requests")
	s.Gateways.Stop()
	b.sees(`This page is not being updated`)
	s.Gateways.Start()
	b.sees(`Dead letters As of`)
}

func TestTheInventoryAt50000Handles(t *testing.T) {
	s, b := start(t)
	s.CreateReady(t, "grpc://"+s.Stub.GRPC, stack.IDs("node", 50_000)...)
	b.open("/ui/inventory")
	b.sees(`50,010 handles`)
	assert.Equal(t, "100", b.count("tbody tr"))
	b.looks("inventory")
	b.enter("[name=text]", "NODE-49")
	b.sees(`Properties node-49 ready`)
	b.follow("[rel=next]")
	b.sees(`Properties node-4989 ready .* 100 of 1,111, page 2`)
	b.follow("[rel=prev]")
	b.sees(`Properties node-49 ready`)
	b.open("/ui/inventory?module=rad&text=protocol%3Dgrpc")
	b.sees(`Properties device-1 .* 5 in all`)
	b.enter("[name=text]", "lab element=device-7")
	b.sees(`Properties device-7 \S+ ready complete grpc://\S+ protocol grpc 1 in all`)
	b.follow("tbody a")
	b.sees(`Alternate id /SubNetwork=Lab/ManagedElement=device-7 Plugin grpc://.* NCMP holds no copy .* Modules .* radio`)
	b.open("/ui/inventory?state=LOCKED")
	b.sees(`No handle matches`)

	all := object{"operation": "read", "operationId": "all", "datastore": stack.Running, "resourceIdentifier": "radio:node/name", "targetQuery": object{}}
	id := s.Do(t, http.MethodPost, "/ncmp/v1/data?keep=true", object{"operations": []object{all}}).RequestID()
	s.Do(t, http.MethodGet, stack.RequestPath(id)+"?wait=2m", nil).Expect(200)
	for path, pattern := range map[string]string{
		"/ui": `50,010 succeeded`, "/ui/inventory": `100 of 50,010`, "/ui/rollouts/new?all": `to 50,010 devices`,
		"/ui/requests/" + id + "/targets": `100 of 50,010`, "/ui/handle?id=node-50000": id[:8],
	} {
		b.open(path)
		b.sees(pattern)
		assert.Equal(t, "true", b.evaluate(`performance.getEntriesByType("navigation")[0].decodedBodySize < 100_000`), path)
	}
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `"'></a></td></pre></textarea><img/src=x/onerror=alert(1)><script>alert(1)</script><i>&amp;{{.}}`
	const id, literally = "plain", `\Q` + markup + `\E` // a handle's id cannot hold markup
	s, b := start(t)
	shows := func(pattern string) {
		t.Helper()
		b.sees(pattern)
		assert.Equal(t, "0", b.count("main :is(img, script, i)"))
	}
	s.Register(t, object{"dmiPlugin": "grpc://" + s.Stub.GRPC, "createdCmHandles": []object{{
		"cmHandle": id, "alternateId": markup, "moduleSetTag": "stub", "publicCmHandleProperties": object{markup: markup}, "cmHandleProperties": object{"password": "hidden"},
	}}}).Expect(200)
	s.AwaitState(t, "READY", id)

	b.open("/ui/inventory")
	b.enter("[name=text]", markup)
	shows(`Properties ` + id + ` ` + literally)
	assert.Equal(t, markup, b.evaluate(`document.querySelector("[name=text]").value`))
	b.follow("tbody a")
	shows(`Public properties ` + literally + ` ` + literally + ` Data`)
	b.open("/ui/handle?id=<i>absent")
	shows(`not found .*<i>absent`)

	write := stack.Write("create", "/", `{"note":"<i>data</i>"}`, markup, "no"+markup)
	write["operationId"] = markup
	request := s.Do(t, http.MethodPost, "/ncmp/v1/data?keep=true&comment="+url.QueryEscape(markup), object{"operations": []object{write}}).RequestID()
	b.open("/ui/requests/" + request)
	shows(`completed .* Comment ` + literally + ` .* not found 1 no` + literally)
	b.follow(".cards a")
	shows(literally + ` ` + id + ` ` + literally + ` succeeded`)
	b.open("/ui/handle?live=running&find=note&id=" + id)
	shows(`note <i>data</i> 1 in all`)

	s.Preview(t, stack.PreviewOf("data-operation", object{"operations": []object{write}}, object{"useRealDatasets": []string{"inventory", "devices"}})).Completed()
	b.open("/ui/previews")
	b.follow("tbody a")
	shows(`What would be sent .*<i>data</i>`)
	b.follow(`.stages a[href="?stage=dispatch"]`)
	shows(`"note": "<i>data</i>"`)
	assert.NotContains(t, b.evaluate("document.body.textContent"), `"hidden"`)

	s.Do(t, http.MethodPost, "/ncmp/v1/subscriptions", object{
		"subscriptionId": markup, "predicates": []object{stack.Predicate([]string{markup, "device-2", "no" + markup}, "/"+markup)},
	}).Expect(201)
	b.open("/ui/subscriptions")
	shows(literally + ` partly accepted 2 1 0 accepted grpc://\S+ accepted http://`)
	b.looks("subscriptions")
	b.follow("tbody a")
	shows(`Reason no` + literally + ` /` + literally + ` rejected`)

	s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.Requests, Key: []byte(markup), Headers: []kafka.Header{{Key: markup, Value: markup}}, Value: []byte(markup)})
	s.Kafka.AwaitCommitted(t, "requests", s.Topics.Requests)
	b.open("/ui/dead-letters")
	b.looks("dead-letters")
	b.follow("tbody a")
	shows(`Key ` + literally + ` .* Headers ` + literally + ` ` + literally + ` .* bytes, which are not JSON ` + literally)
	b.looks("dead-letter")
	replay := b.evaluate(`document.querySelector(".confirm form").action`)
	b.press(".confirm summary")
	b.press(".confirm button")
	b.sees(`It was sent again`)
	assert.Equal(t, 1, strings.Count(submit(t, replay, nil), "It was sent again"), "a second click")
	s.Kafka.AwaitCommitted(t, "requests", s.Topics.Requests)
	b.open("/ui/dead-letters?find=" + s.Topics.Requests)
	b.sees(`1 time 2 in all`)
}
