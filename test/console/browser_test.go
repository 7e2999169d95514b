// Package console tests the web console in headless Chromium. `make test-console` runs it.
package console

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

var screenshots = flag.String("screenshots", "", "a directory for a picture of each page")

func TestMain(m *testing.M) {
	if os.Getenv("NCMP_TEST_BROWSER") == "" {
		fmt.Println("skipped: make test-console runs these tests")
		return
	}
	stack.Main(m)
}

type object = stack.Object

// A browser is a WebDriver session.
type browser struct {
	t               *testing.T
	session, origin string
}

func newBrowser(t *testing.T, origin string) *browser {
	address := stack.FreeAddress()
	_, port, _ := net.SplitHostPort(address)
	driver := exec.Command("chromedriver", "--port="+port)
	require.NoError(t, driver.Start())
	t.Cleanup(func() {
		_ = driver.Process.Kill()
		_ = driver.Wait()
	})
	stack.Await(t, "chromedriver", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-dev-shm-usage", "--window-size=1280,1000", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // or it will not start
	}
	b := &browser{t, "http://" + address + "/session", origin}
	var session struct{ SessionID string }
	b.send(http.MethodPost, "", object{"capabilities": object{"alwaysMatch": object{
		"acceptInsecureCerts": true, "goog:chromeOptions": object{"args": flags}, "goog:loggingPrefs": object{"browser": "SEVERE"},
		"timeouts": object{"implicit": stack.Patience.Milliseconds()},
	}}}, &session)
	b.session += "/" + session.SessionID
	t.Cleanup(func() {
		var entries []struct{ Source, Message string }
		b.send(http.MethodPost, "/se/log", object{"type": "browser"}, &entries)
		for _, entry := range entries {
			assert.Equal(t, "network", entry.Source, "a script has failed, or broken the content policy: %s", entry.Message)
		}
		b.send(http.MethodDelete, "", nil, nil)
	})
	return b
}

func (b *browser) send(method, path string, body, into any) {
	b.t.Helper()
	var encoded bytes.Buffer
	if body != nil {
		require.NoError(b.t, json.NewEncoder(&encoded).Encode(body))
	}
	request, err := http.NewRequest(method, b.session+path, &encoded)
	require.NoError(b.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(b.t, err)
	defer response.Body.Close()
	var answer struct{ Value json.RawMessage }
	require.NoError(b.t, json.NewDecoder(response.Body).Decode(&answer))
	require.Equal(b.t, http.StatusOK, response.StatusCode, "%s %v: %.400s", path, body, answer.Value)
	if into != nil {
		require.NoError(b.t, json.Unmarshal(answer.Value, into))
	}
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.send(http.MethodPost, "/url", object{"url": b.origin + path}, nil)
}

func (b *browser) evaluate(expression string, args ...any) (value string) {
	b.t.Helper()
	b.send(http.MethodPost, "/execute/sync", object{"script": "return String(" + expression + ")", "args": append([]any{}, args...)}, &value)
	return value
}

func (b *browser) element(selector string) (path string) {
	b.t.Helper()
	var reference map[string]string
	b.send(http.MethodPost, "/element", object{"using": "css selector", "value": selector}, &reference)
	return "/element/" + reference["element-6066-11e4-a52e-4f735466cecf"]
}

// press clicks as a visitor does, on what must be visible and at rest.
func (b *browser) press(selector string) {
	b.t.Helper()
	b.send(http.MethodPost, b.element(selector)+"/click", object{}, nil)
}

// follow goes along a link, which an update may replace at any moment.
func (b *browser) follow(selector string) {
	b.t.Helper()
	b.element(selector)
	b.send(http.MethodPost, "/url", object{"url": b.evaluate("document.querySelector(arguments[0]).href", selector)}, nil)
}

// enter types into a field, and presses Enter.
func (b *browser) enter(selector, text string) {
	b.t.Helper()
	b.send(http.MethodPost, b.element(selector)+"/clear", object{}, nil)
	b.send(http.MethodPost, b.element(selector)+"/value", object{"text": text + "\uE007"}, nil)
}

// sees waits for the page's visible text to match, with all white space as one blank.
func (b *browser) sees(pattern string) {
	b.t.Helper()
	var text string
	seen := false
	defer func() {
		if !seen {
			b.t.Logf("the page says: %.3000s", text)
		}
	}()
	stack.Await(b.t, pattern, func() bool {
		text = b.evaluate(`document.body?.innerText.replace(/\s+/g, " ")`)
		seen = regexp.MustCompile(pattern).MatchString(text)
		return seen
	})
}

func (b *browser) count(selector string) string {
	b.t.Helper()
	return b.evaluate("document.querySelectorAll(arguments[0]).length", selector)
}

// looks checks that the page fits a desk's and a phone's width, and takes its pictures.
func (b *browser) looks(name string) {
	b.t.Helper()
	devTools := func(command string, params object, into any) {
		b.send(http.MethodPost, "/goog/cdp/execute", object{"cmd": command, "params": params}, into)
	}
	for _, width := range []int{390, 1280} {
		devTools("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false}, nil)
		assert.Equal(b.t, "0", b.evaluate(`[...document.querySelectorAll("html, main")].filter(e => e.scrollWidth > e.clientWidth).length`), "%s overflows %d px", name, width)
		if *screenshots != "" {
			var picture []byte
			b.send(http.MethodGet, "/screenshot", nil, &picture)
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprint(name, "-", width, ".png")), picture, 0o600))
		}
	}
}

// confirm opens a question and answers it, by keyboard, once it says what is expected.
func (b *browser) confirm(name, effect string) {
	b.t.Helper()
	pressEnter := func(selector string) {
		b.element(selector)
		b.evaluate("document.querySelector(arguments[0]).focus()", selector)
		b.send(http.MethodPost, "/actions", object{"actions": []object{{"type": "key", "id": "keys", "actions": []object{
			{"type": "keyDown", "value": "\uE007"}, {"type": "keyUp", "value": "\uE007"},
		}}}}, nil)
	}
	pressEnter("#" + name + "-ask")
	b.sees(effect)
	pressEnter("#" + name + "-do")
}
