package request

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

func TestACallThatThePluginDidNotSendIsNotUnknown(t *testing.T) {
	notSent := &dmi.Error{Kind: dmi.Refused, Status: 503, Body: []byte("connection refused"), NotSent: true}
	for _, result := range []Result{WriteFailure(notSent, false), ReadFailure(notSent)} {
		assert.Equal(t, events.NotResponding, result.Code)
		assert.JSONEq(t, `{"statusCode":"102","errorDetails":"the dmi plugin did not send the request to the device: connection refused"}`, string(result.Data))
	}
	assert.Equal(t, events.OutcomeUnknown, WriteFailure(notSent, true).Code)
	assert.Equal(t, events.OutcomeUnknown, WriteFailure(&dmi.Error{Kind: dmi.Refused, Status: 503}, false).Code)
}

func TestADevicesErrorsStayJSON(t *testing.T) {
	const member = `"ietf-restconf:errors":{"error":[{"error-tag":"data-exists"}]}`
	refusal := &dmi.Error{Kind: dmi.Refused, Status: 409, Body: []byte("{" + member + "}")}
	for code, result := range map[string]Result{"123": WriteFailure(refusal, false), "103": ReadFailure(refusal)} {
		assert.True(t, dmi.ValidJSON(result.Data))
		assert.Contains(t, string(result.Data), `"statusCode":"`+code+`",`+member)
	}
}

func TestACreateThatRanAnRPCGivesItsOutput(t *testing.T) {
	created := func(output bool, body string) Result {
		return Written(dmiv1.WriteOperation_WRITE_OPERATION_CREATE, dmi.Answer{Output: output, Body: []byte(body)})
	}
	long := `{"output":"` + strings.Repeat("x", 2*maxRemarkBytes) + `"}`
	assert.Equal(t, Result{Code: events.Success, Status: 200, Data: []byte(long), FromPlugin: true}, created(true, long))
	assert.Equal(t, 204, created(true, "").Status)
	assert.Equal(t, 201, created(false, "{}").Status)
	huge := created(true, strings.Repeat(" ", maxOutputBytes+1))
	assert.Equal(t, events.Success, huge.Code)
	assert.Contains(t, string(huge.Data), "the RPC ran")
}
