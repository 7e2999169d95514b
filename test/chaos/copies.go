package chaos

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"

	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

const (
	copiedPrefix     = "copied-"
	copiedPerReplica = 40
)

// selectCopies leaves the schedule at its default of hours, so that only the records of writes can keep a copy current.
func (c *client) selectCopies() {
	c.persist(call{route: history.CopyRoute, method: http.MethodPut, path: stack.Configurations + "/selections/copied",
		body: stack.Object{"targetQuery": stack.SearchBody(stack.Condition("cmHandleWithText", "text", copiedPrefix))}})
}

func (c *client) writeCopied() {
	name, handles := c.newName("write"), some(c.dice, c.copied, 8)
	operation := stack.Read(name, "radio:node", handles...)
	operation["operation"], operation["data"] = "patch", stack.Object{"node": stack.Object{"name": name}}
	b := batch{Request: history.Request{Write: true, Unwitnessed: true}}
	b.add(operation, handles)
	c.submitBatch(b, clientTopic)
}

// awaitCopies returns each copy beside its device, once they agree or it is clear that they never will.
func (c *client) awaitCopies() (copies []history.Copy) {
	c.await(func() bool {
		copies = nil
		for _, handle := range c.copied {
			var held struct {
				Stale bool
				Data  json.RawMessage
			}
			stored, _ := c.persist(call{route: history.CopyRoute, method: http.MethodGet, path: stack.ConfigurationPath(handle)})
			stored.into(&held)
			read, _ := c.persist(call{route: history.ReadRoute, method: http.MethodGet, path: stack.DataPath(handle, "/")})
			copies = append(copies, history.Copy{Handle: handle, Held: normalized(held.Data), Device: normalized(read.body), Stale: held.Stale})
		}
		return len(history.Copies(&history.History{Copies: copies})) == 0
	})
	return copies
}

var quotedNumber = regexp.MustCompile(`"(\d+)"`)

// normalized sorts members, and takes the quotes from numbers: a copy has those of 64 bits quoted, and the stub has not.
func normalized(text []byte) string {
	var data any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&data) != nil {
		return string(text)
	}
	return quotedNumber.ReplaceAllString(string(encode(data)), "$1")
}
