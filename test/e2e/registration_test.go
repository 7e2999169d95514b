package e2e

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/test/stack"
)

func TestRegistration(t *testing.T) {
	s := start(t)
	plugin := "http://" + s.Stub.HTTP
	show := func(t *testing.T, reference string) string {
		body := s.Do(t, get, "/ncmp/v1/ch/"+url.PathEscape(reference), nil).Expect(200).Body
		return regexp.MustCompile(`"lastUpdateTime":"[^"]+"`).ReplaceAllString(body, `"lastUpdateTime":"T"`)
	}

	t.Run("a handle is shown as upstream shows it, with numbers as text", func(t *testing.T) {
		s.Register(t, `{"dmiPlugin":"`+plugin+`","createdCmHandles":[{"cmHandle":"n1","alternateId":" /SN=1/ME=n1 ","moduleSetTag":"v7",
			"dataProducerIdentifier":"p1","cmHandleProperties":{"password":"secret"},"unknown":[],
			"publicCmHandleProperties":{"systemId":7,"big":18446744073709551615,"ratio":1.50,"on":true,"nul":"a\u0000b"}}]}`).Expect(200)
		s.AwaitState(t, "READY", "n1")
		assert.JSONEq(t, `{"cmHandle":"n1","alternateId":"/SN=1/ME=n1","moduleSetTag":"v7","dataProducerIdentifier":"p1","trustLevel":"COMPLETE",
			"publicCmHandleProperties":[{"systemId":"7","big":"18446744073709551615","ratio":"1.50","on":"true","nul":"a\u0000b"}],
			"state":{"cmHandleState":"READY","lastUpdateTime":"T","dataSyncEnabled":false,"dataSyncState":{"operational":{"syncState":"NONE_REQUESTED"}}}}`,
			show(t, "n1"))
	})

	t.Run("a distinguished name finds the handle that holds it", func(t *testing.T) {
		assert.Contains(t, show(t, "/SN=1/ME=n1/Cell=2#/attributes/a"), `"cmHandle":"n1"`)
		assert.JSONEq(t, `{"status":"404 NOT_FOUND","message":"Cm handle not found","details":"No cm handles found with reference /SN=1/ME=n11"}`,
			s.Do(t, get, "/ncmp/v1/ch/"+url.PathEscape("/SN=1/ME=n11"), nil).Expect(404).Body)
		for _, unstorable := range []string{"a%00b", "%FF", strings.Repeat("x", 5000)} {
			s.Do(t, get, "/ncmp/v1/ch/"+unstorable, nil).Expect(404)
		}
	})

	t.Run("an update merges properties, and sets an alternate id once", func(t *testing.T) {
		s.Register(t, `{"dmiPlugin":"`+plugin+`","createdCmHandles":[{"cmHandle":"n2","publicCmHandleProperties":{"a":"1","b":"2"}}]}`).Expect(200)
		s.Register(t, `{"updatedCmHandles":[{"cmHandle":"n2","alternateId":"two","publicCmHandleProperties":{"a":null,"c":3}}]}`).Expect(200)
		refused := s.Register(t, `{"updatedCmHandles":[{"cmHandle":"n2","alternateId":"deux","publicCmHandleProperties":{"b":null}}]}`)
		assertRefused(t, refused, 500, `"errorCode":"109"`)
		assert.Contains(t, show(t, "two"), `"publicCmHandleProperties":[{"b":"2","c":"3"}]`)
	})

	t.Run("each failure is listed, and the rest is done", func(t *testing.T) {
		response := s.Register(t, object{
			"dmiPlugin":        plugin,
			"removedCmHandles": []string{"ghost", "two"},
			"createdCmHandles": []object{
				{"cmHandle": "n1"}, {"cmHandle": "node.1"}, {"cmHandle": "two"}, {"cmHandle": "n3", "alternateId": "n1"},
				{"cmHandle": "good"}, {"cmHandle": "good"},
			},
			"updatedCmHandles": []object{{"cmHandle": "ghost"}, {"cmHandle": "good", "dataProducerIdentifier": "p2"}},
		})
		exists := func(id string) string {
			return `{"cmHandle":"` + id + `","errorCode":"109","errorText":"cm-handle already exists"}`
		}
		unknown := func(id string) string {
			return `{"cmHandle":"` + id + `","errorCode":"100","errorText":"cm handle reference(s) not found"}`
		}
		assert.JSONEq(t, `{"failedUpgradeCmHandles":[],"failedRemovedCmHandles":[`+unknown("ghost")+`,`+unknown("two")+`],
			"failedUpdatedCmHandles":[`+unknown("ghost")+`],"failedCreatedCmHandles":[`+exists("n1")+`,
			{"cmHandle":"node.1","errorCode":"110","errorText":"cm handle reference has an invalid character(s) in id"},
			`+exists("two")+`,`+exists("n3")+`]}`, response.Expect(500).Body)
		assert.Contains(t, show(t, "good"), `"dataProducerIdentifier":"p2"`)
	})

	t.Run("removal comes first, and frees the alternate id", func(t *testing.T) {
		s.Register(t, object{"dmiPlugin": plugin, "removedCmHandles": []string{"n2"}, "createdCmHandles": []object{{"cmHandle": "n4", "alternateId": "two"}}}).Expect(200)
		assert.Contains(t, show(t, "two"), `"cmHandle":"n4"`)
		stack.Await(t, "n2 to be gone", func() bool { return s.Do(t, get, "/ncmp/v1/ch/n2", nil).Status == http.StatusNotFound })
	})

	t.Run("limits on a handle are named", func(t *testing.T) {
		for limit, handle := range map[string]object{
			"NCMP_MAX_ID_BYTES":           {"cmHandle": strings.Repeat("x", 256)},
			"NCMP_MAX_ALTERNATE_ID_BYTES": {"cmHandle": "long", "alternateId": strings.Repeat("x", 2049)},
			"NCMP_MAX_PROPERTY_BYTES":     {"cmHandle": "long", "cmHandleProperties": object{"a": strings.Repeat("x", 256<<10)}},
			"no NUL":                      {"cmHandle": "long", "moduleSetTag": "a\x00b"},
		} {
			assertRefused(t, s.Register(t, object{"createdCmHandles": []object{handle}}), 500, limit)
		}
		s.Register(t, object{"createdCmHandles": []object{{"cmHandle": strings.Repeat("x", 255), "alternateId": strings.Repeat("y", 2048)}}}).Expect(200)
	})

	t.Run("a malformed registration changes nothing", func(t *testing.T) {
		for body, cause := range map[string]string{
			`{"dmiPlugin":"my-dmi-plugin","removedCmHandles":["n1"]}`:                         "Invalid DMI plugin URL for dmiPlugin",
			`{"dmiModelPlugin":"ftp://plugin","removedCmHandles":["n1"]}`:                     "Invalid DMI plugin URL for dmiModelPlugin",
			`{"removedCmHandles":["n1"],"createdCmHandles":[{}]}`:                             "needs a cmHandle",
			`{"removedCmHandles":["n1"],"createdCmHandles":{}}`:                               "createdCmHandles must be a JSON array",
			`{"removedCmHandles":["n1"],"createdCmHandles":[{"cmHandle":{}}]}`:                "createdCmHandles[].cmHandle cannot be",
			`{"createdCmHandles":[{"cmHandle":"x","trustLevel":"SOME"}]}`:                     "COMPLETE or NONE",
			"{\"removedCmHandles\":[\"n1\"],\n  }":                                            "line 2, column 3",
			"{\"removedCmHandles\":[\"n1\"],\"createdCmHandles\":[{\"cmHandle\":\"\xe9t\"}]}": "not UTF-8",
			"": "empty",
		} {
			assertRefused(t, s.Register(t, body), 400, cause)
		}
		assert.Contains(t, show(t, "n1"), `"cmHandle":"n1"`)
	})

	t.Run("a byte order mark is no obstacle", func(t *testing.T) {
		s.Register(t, "\uFEFF{\"createdCmHandles\":\r\n[{\"cmHandle\":\"été\"}]}\r\n").Expect(200)
		assert.Contains(t, show(t, "été"), `"cmHandle":"été"`)
	})
}
