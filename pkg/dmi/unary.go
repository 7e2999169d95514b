package dmi

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

const (
	// unreservedBytes is the largest answer in one message that is taken before its memory is reserved.
	unreservedBytes = 2 << 20
	// envelopeBytes is allowed for a message beside its body. Being odd, it
	// also tells our limit on an answer from a plugin's limit on a request.
	envelopeBytes = 1021
)

// messageOverLimit is grpc-go's refusal of a message. It gives no size for a compressed one.
var messageOverLimit = regexp.MustCompile(`^grpc: .*message .*larger than max (?:\((\d+) vs\. )?(\d+)\)?$`)

// overLimit is the failure of a call whose answer was left unread, since it was over the limit of that one call.
type overLimit struct {
	// size is 0 if it is not known.
	size int64
}

func (overLimit) Error() string { return "it is over the limit of its call" }

// answerLimit is a call's option to refuse larger bodies with an overLimit.
type answerLimit struct {
	grpc.MaxRecvMsgSizeCallOption
}

func limitAnswer(size int64) answerLimit {
	return answerLimit{grpc.MaxRecvMsgSizeCallOption{MaxRecvMsgSize: int(size + envelopeBytes)}}
}

// explainLimit turns the failure that an answerLimit among the options has caused into an overLimit.
func explainLimit(err error, options []grpc.CallOption) error {
	for _, option := range options {
		limit, ok := option.(answerLimit)
		if !ok || err == nil {
			continue
		}
		if match := messageOverLimit.FindStringSubmatch(status.Convert(err).Message()); match != nil && match[2] == strconv.Itoa(limit.MaxRecvMsgSize) {
			size, _ := strconv.ParseInt(match[1], 10, 64)
			return &Error{Kind: TooLarge, cause: overLimit{size}}
		}
	}
	return err
}

func asOverLimit(err error) (over overLimit, is bool) {
	if err == nil {
		return over, false
	}
	return errors.AsType[overLimit](AsError(err).cause)
}

// readWhole makes a read whose answer is one message. It returns no Status if the message has no answer.
func (c *grpcClient) readWhole(ctx context.Context, call func(...grpc.CallOption) (*dmiv1.Answer, error)) (Answer, error) {
	receiver, most := receiverOf(ctx), int64(c.settings.MaxAnswerBytes)
	for limit := int64(unreservedBytes); ; {
		var options []grpc.CallOption
		if receiver != nil && limit+envelopeBytes < most {
			options = append(options, limitAnswer(limit))
		}
		message, err := call(options...)
		over, isOver := asOverLimit(err)
		switch {
		case isOver && over.size > most:
			return Answer{}, tooLarge(c.settings.MaxAnswerBytes)
		case isOver:
			// The next answer may be somewhat larger. gRPC holds a message twice while it decodes it.
			limit = min(most, max(over.size+over.size/8, 2*limit))
			if err := receiver.Reserve(ctx, 2*limit); err != nil {
				return Answer{}, &Error{Kind: NotHeld, cause: err}
			}
		case err != nil || message == nil:
			return Answer{}, err
		case limit > unreservedBytes:
			return answerOf(message).Checked()
		default:
			return checked(c.handOver(ctx, answerOf(message)))
		}
	}
}

// handOver gives the context's Receiver a body that has arrived already.
func (c *grpcClient) handOver(ctx context.Context, answer Answer) (_ Answer, err error) {
	if size := int64(len(answer.Body)); receiverOf(ctx) != nil && size > 0 {
		from := &source{body: &releasingReader{bytes.NewReader(answer.Body)}, limit: c.settings.MaxAnswerBytes}
		answer.Body = nil
		answer.Body, err = from.receive(ctx, size, func() func() { return func() {} })
	}
	return answer, err
}

// releasingReader drops its bytes at their end, so that they are garbage while the Receiver waits.
type releasingReader struct {
	rest *bytes.Reader
}

func (r *releasingReader) Read(p []byte) (int, error) {
	if r.rest.Len() == 0 {
		r.rest.Reset(nil)
	}
	return r.rest.Read(p)
}

func answerOf(a *dmiv1.Answer) Answer {
	return Answer{Status: http.StatusOK, ContentType: a.GetContentType(), Body: a.GetBody()}
}

func (c *grpcClient) Read(ctx context.Context, read *dmiv1.ReadRequest) (Answer, error) {
	answer, err := c.readWhole(ctx, func(options ...grpc.CallOption) (*dmiv1.Answer, error) {
		response, err := c.plugin.Read(ctx, read, options...)
		return response.GetAnswer(), err
	})
	answer.Status = http.StatusOK
	return answer, err
}

func (c *grpcClient) StartRead(ctx context.Context, start *dmiv1.StartReadRequest) (Answer, error) {
	return c.readWhole(ctx, func(options ...grpc.CallOption) (*dmiv1.Answer, error) {
		response, err := c.plugin.StartRead(ctx, start, options...)
		return response.GetAnswer(), err
	})
}

func (c *grpcClient) Write(ctx context.Context, write *dmiv1.WriteRequest) (Answer, error) {
	creates := write.GetOperation() == dmiv1.WriteOperation_WRITE_OPERATION_CREATE
	write, err := restrain(ctx, write, c.Describe)
	if err != nil {
		return Answer{}, err
	}
	var options []grpc.CallOption
	if size, discards := discardsAbove(ctx); discards {
		options = append(options, limitAnswer(size))
	}
	response, err := c.plugin.Write(ctx, write, options...)
	if _, isOver := asOverLimit(err); isOver {
		// A failure has no message, and of all creates only an RPC has much to say.
		return Answer{Status: http.StatusOK, Output: creates, Discarded: true}, nil
	}
	answer := answerOf(response.GetAnswer())
	answer.Output = response.GetOutput()
	if err != nil {
		return answer, err
	}
	return c.handOver(ctx, answer)
}
