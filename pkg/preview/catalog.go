package preview

import "example.com/ncmp/pkg/trace"

const (
	gateway     = "ncmp-gateway"
	forwarder   = "response-forwarder"
	coordinator = "subscription-coordinator"

	eventMembers   = "at topic key headers value "
	refusalMembers = "message details"
	handleMembers  = "cmHandle alternateId plugin state moduleSetTag privateProperties"
)

// Programs describes them all. A black-box test holds the records of real runs against it.
func Programs() []Description {
	return []Description{
		dataOperation(), subscription(),
		stream(Changes, "A list of the records of dmi-cm-events, or of structured CloudEvents."),
		stream(Graph, "A list of the records of champ-raw-events, or of their values."),
	}
}

// stage takes nil for the errors of a stage that has none, and for the mock of the last.
func stage(name, service string, in, out, failure, mock *Shape) Stage {
	s := Stage{Name: name, Service: service, Records: map[string]Shape{trace.In: *in, trace.Out: *out}, Mock: mock}
	if failure != nil {
		s.Records[trace.Error] = *failure
	}
	return s
}

func (s Stage) with(property string, records *Shape) Stage {
	s.Records[property] = *records
	return s
}

func (s Stage) replacingInput() Stage {
	s.replacesInput = true
	return s
}

func dataOperation() Description {
	operation := shape("An operation.", "operation operationId datastore resourceIdentifier options dataType data targetIds targetQuery")
	target := shape("A target, and the handle that it names.", "operationId reference resolution cmHandle plugin moduleSetTag privateProperties")
	chunk := shape("The targets that are dispatched together, and which need no plugin if they are refused.", "kind plugin targets")
	result := shape("A target's result.", "at operationId cmHandle plugin answer statusCode details result")
	return Description{
		ID: DataOperation, Input: "The body of POST /ncmp/v1/data.",
		RuntimeArgs: map[string]string{
			"topic": "As ?topic=. Without it or keep, a topic named preview is assumed.", "keep": "As ?keep=.",
			"completion": "As ?completion=.", "timeout": "As ?timeout=.", "accept": "As the Accept header.",
		},
		Stages: []Stage{
			stage(Validate, gateway, shape("The input.", ""), operation, shape("Why the request is refused.", refusalMembers), operation).replacingInput(),
			stage(Resolve, gateway, operation, target, shape("A target that is unknown or not READY, or why the request is refused.", "operationId reference resolution cmHandle "+refusalMembers),
				shape("A handle. Together they stand in for the inventory.", handleMembers)).
				with("queries", shape("How many handles a targetQuery matches.", "operationId matched")),
			stage(Plan, forwarder, shape("An operation, and its number of targets.", "operationId targets"), chunk, shape("Why the request is refused.", refusalMembers),
				shape("Handles to send an operation to. Together they stand in for all targets.", "operationId plugin cmHandles")),
			stage(Dispatch, forwarder, chunk, shape("A call to a plugin, as proto/dmi/v1 has it.", "at plugin call sent operationId request answer current currentError"), result,
				shape("How the targets that match its first three members are answered. The first match counts.", "operationId cmHandle plugin status body contentType error silent delay")),
			stage(Forward, forwarder, result, shape("A record on the client's topic.", eventMembers), nil, nil).
				with("kept", shape("A result that keep would store.", "operationId cmHandle statusCode statusMessage result")).
				with("status", shape("The request's last status.", "requestId state topic keep acceptedAt deadline cancelledAt cancelledBy finishedAt counts")),
		},
	}
}

func subscription() Description {
	request := shape("The request, in the terms of both forms.", "subscriptionId responseMode form topic predicates selectors data")
	target := shape("A target, and its handle.", "target cmHandle plugin reason")
	unit := shape("One path on one handle: how many want it, and whether its plugin is asked for it.", "plugin cmHandle datastore path subscribers held asked")
	reply := shape("A plugin's reply.", eventMembers+"plugin answer")
	refusal := shape("Why the request is refused.", refusalMembers)
	return Description{
		ID: Subscription, Input: "The body of POST /ncmp/v1/subscriptions.", RuntimeArgs: map[string]string{},
		Stages: []Stage{
			stage(Validate, coordinator, shape("The input.", ""), request, refusal, shape("One request, as the input would give it.", "")).replacingInput(),
			stage(Resolve, coordinator, request, target, target, shape("A handle. Together they stand in for the inventory.", handleMembers)),
			stage(Merge, coordinator, target, unit, refusal,
				shape("A unit that is held already. Together they stand in for the stored subscriptions.", "cmHandle datastore path")),
			stage(Dispatch, coordinator, shape("What one plugin is asked to watch, or to drop.", "plugin delete attempt handles"),
				shape("A record to a plugin.", eventMembers+"plugin sent answer"), shape("A request that is rejected, or gets no reply.", "at plugin details"),
				shape("How a plugin replies; without plugin, all do. The first match counts.", "plugin statusCode statusMessage silent delay")),
			stage(Outcome, coordinator, reply, shape("A record on the outcome topic.", eventMembers), nil, nil),
		},
	}
}

func stream(id, input string) Description {
	const written = "key headers value timestamp arrival"
	decoded := shape("An event by its place in the list, and the time that it gives.", "at offset time")
	released := shape("An event as it leaves the window.", "at offset time late")
	return Description{
		ID: id, Input: input, RuntimeArgs: map[string]string{"hold": "A window to try in place of the stream's own."},
		Stages: []Stage{
			stage(Decoding, forwarder, shape("A record as it is read.", eventMembers+"offset"), decoded, shape("A dead letter.", "at offset reason details"),
				shape("An event, and a time to order it by in place of its own.", written+" time")).replacingInput(),
			stage(Order, forwarder, decoded, released, nil, shape("An event. They leave as listed, with no window.", written)).replacingInput(),
			stage(Route, forwarder, released, shape("A record as it is written.", eventMembers+"offset"), nil, nil),
		},
	}
}
