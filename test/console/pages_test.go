package console

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func start(t *testing.T) (*stack.Stack, *browser) {
	s := stack.Start(t, stack.Options{Coordinators: true, Env: []string{"NCMP_HEALTH_INTERVAL=500ms"}})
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

	b.open("/ui")
	b.sees(`1,010 handles 1,010 ready 0 advised 0 locked Results 1,001 succeeded 0 failed`)
	b.sees(`grpc://` + s.Stub.GRPC + ` up 1,005`)
	assert.NotEqual(t, "0", b.evaluate(`Math.max(...[...document.querySelectorAll(".plot .good")].map(bar => bar.getBoundingClientRect().height))`))
	b.follow(`#recent tbody tr:last-child a`)
	b.sees(`completed 1,000 targets 0 pending 1,000 succeeded`)

	b.follow(`nav a[href$=previews]`)
	b.photograph("previews")
	b.follow(`tbody a`)
	b.sees(`validate in 1 out 1 errors 0 resolve in 1 out 1,000 errors 0 plan .* dispatch .* forward`)
	b.press(`.stages a[href="?stage=dispatch"]`)
	b.sees(`dispatch: records.out 100 kept .*"sent": false`)
	b.photograph("preview")
	assert.Equal(t, "25", b.count(".record"))
}

func TestFaultsShowAsTheyHappen(t *testing.T) {
	s, b := start(t)
	topic := s.Kafka.NewTopic(t)
	b.open("/ui")
	b.sees(`No async request in the last hour`)
	s.Create(t, "http://"+stack.FreeAddress(), "", "unreachable")
	b.sees(`11 handles 10 ready .* down 1`)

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
	b.sees(`100 cm handle reference\(s\) not found 2 ghost-1, ghost-2 101 cm handle\(s\) not ready 1 unreachable`)

	b.press(".confirm summary")
	release <- struct{}{}
	b.sees(`399 pending 2 succeeded .* Cancel the request`) // the update has left the question open
	b.photograph("request")
	b.press(".confirm button")
	b.sees(`by a client .* 121 request cancelled before`)
	close(release)
	b.sees(`cancelled 404 targets 0 pending`)
	b.follow(`a[href$="statusCode=100"]`)
	b.sees(`Code ghost-1 patch failed 100 ghost-2 patch failed 100 Times`)
	b.photograph("targets")

	b.follow(`nav a[href$=requests]`)
	b.sees(id[:8] + ` .* cancelled`)
	b.photograph("requests")
	s.Gateways.Stop()
	b.sees(`This page is not being updated`)
	s.Gateways.Start()
	b.sees(`Dead letters Requests`)
}

func TestTheInventoryAt50000Handles(t *testing.T) {
	s, b := start(t)
	s.CreateReady(t, "grpc://"+s.Stub.GRPC, stack.IDs("node", 50_000)...)
	b.open("/ui/inventory")
	b.sees(`50,010 handles`)
	assert.Equal(t, "100", b.count("tbody tr"))
	b.photograph("inventory")
	b.enter("[name=text]", "NODE-49")
	b.sees(`Properties node-49 ready`)
	b.follow("[rel=next]")
	b.sees(`Properties node-4989 ready`)
	b.enter("[name=text]", "lab element=device-7")
	b.sees(`Properties device-7 \S+ ready complete stub protocol grpc Times`)
	b.follow("tbody a")
	b.sees(`Alternate id /SubNetwork=Lab/ManagedElement=device-7 .* Modules .* radio`)
	b.photograph("handle")
	b.open("/ui/inventory?state=LOCKED")
	b.sees(`No handle matches`)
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
	shows(`Public properties ` + literally + ` ` + literally + ` Modules`)
	b.open("/ui/handle?id=<i>absent")
	shows(`not found .*<i>absent`)

	write := stack.Write("create", "/", `{"note":"<i>data</i>"}`, markup, "no"+markup)
	write["operationId"] = markup
	request := s.Batch(t, s.Kafka.NewTopic(t), "", write).RequestID()
	b.open("/ui/requests/" + request)
	shows(`completed .* not found 1 no` + literally)
	b.follow(".cards a")
	shows(literally + ` ` + id + ` ` + literally + ` succeeded`)

	s.Preview(t, stack.PreviewOf("data-operation", object{"operations": []object{write}}, object{"useRealDatasets": []string{"inventory", "devices"}})).Completed()
	b.open("/ui/previews")
	b.follow("tbody a")
	b.follow(`.stages a[href="?stage=dispatch"]`)
	shows(`"note": "<i>data</i>"`)
	assert.NotContains(t, b.evaluate("document.body.textContent"), `"hidden"`)

	s.Do(t, http.MethodPost, "/ncmp/v1/subscriptions", object{
		"subscriptionId": markup, "predicates": []object{stack.Predicate([]string{markup, "device-2", "no" + markup}, "/"+markup)},
	}).Expect(201)
	b.open("/ui/subscriptions")
	shows(literally + ` partly accepted 2 1 0 accepted grpc://\S+ accepted http://`)
	b.photograph("subscriptions")
	b.follow("tbody a")
	shows(`Watches /` + literally + ` .* Reason no` + literally + ` rejected`)
	b.photograph("subscription")

	s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.Requests, Key: []byte(markup), Headers: []kafka.Header{{Key: markup, Value: markup}}, Value: []byte(markup)})
	s.Kafka.AwaitCommitted(t, "requests", s.Topics.Requests)
	b.open("/ui/dead-letters")
	b.photograph("dead-letters")
	b.follow("tbody a")
	shows(`Key ` + literally + ` .* Headers ` + literally + ` ` + literally + ` .* bytes ` + literally)
	b.photograph("dead-letter")
	b.press(".confirm summary")
	b.press(".confirm button")
	b.sees(`It was sent again`)
	s.Kafka.AwaitLength(t, s.Topics.DeadLetters, 2)
}
