package netconf

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const refusedReply = `<nc:rpc-reply xmlns:nc="urn:ietf:params:xml:ns:netconf:base:1.0" xmlns:if="urn:interfaces">
  <nc:rpc-error><nc:error-severity>warning</nc:error-severity><nc:error-tag>in-use</nc:error-tag></nc:rpc-error>
  <nc:rpc-error><nc:error-tag> invalid-value </nc:error-tag><nc:error-path>/if:interfaces</nc:error-path><nc:error-message>a &lt; b</nc:error-message></nc:rpc-error>
  <nc:rpc-error><nc:error-tag>too-big</nc:error-tag></nc:rpc-error>
</nc:rpc-reply>`

func TestTheFirstErrorIsKeptAndWarningsAreNot(t *testing.T) {
	reply, err := ParseElement([]byte(refusedReply))
	require.NoError(t, err)
	refusal := firstError(reply)
	assert.EqualError(t, refusal, "a < b (and 1 more errors)")
	assert.Equal(t, "invalid-value", refusal.Tag)
	assert.Equal(t, "urn:interfaces", refusal.Path.Namespace("if"))

	reply.Children = reply.Children[:1]
	assert.Nil(t, firstError(reply))
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("<a>", depth) + strings.Repeat("</a>", depth)) }
	_, err := ParseElement(nested(maxDepth))
	assert.NoError(t, err)
	_, err = ParseElement(nested(maxDepth + 1))
	assert.ErrorContains(t, err, "too deeply")
}

func FuzzParseElement(f *testing.F) {
	f.Add([]byte(refusedReply))
	f.Fuzz(func(t *testing.T, message []byte) {
		whole, err := ParseElement(message)
		if err != nil {
			return
		}
		start, err := parseElement(message, true)
		require.NoError(t, err)
		require.Equal(t, whole.Name, start.Name)
		if refusal := firstError(whole); refusal != nil {
			require.NotEmpty(t, refusal.Error())
		}
	})
}
