package intake

import (
	"context"
	"net/http"
	"runtime"
	"slices"
	"time"

	"google.golang.org/grpc"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	// memoryTimeout is below the gateway's timeout for a call, so that the refusal reaches it.
	memoryTimeout = 8 * time.Second
	// A request that costs more memory than this also keeps a processor busy for a tenth of a second. Such requests leave half of them to others.
	hugeCost = 32 << 20
)

// Service is that of ncmp.v1.Requests, with a Submit that waits for its share before it reads
// its message. An interceptor could not do that, since it runs once the message is decoded.
func Service(memory *budget.Memory) *grpc.ServiceDesc {
	service := ncmpv1.Requests_ServiceDesc
	service.Methods = slices.Clone(service.Methods)
	submit := &service.Methods[slices.IndexFunc(service.Methods, func(m grpc.MethodDesc) bool { return m.MethodName == "Submit" })]
	serve, processors := submit.Handler, budget.NewPool(int64(max(1, runtime.GOMAXPROCS(0)/2)))
	submit.Handler = func(server any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		cost, deadline := budget.AnnouncedCost(ctx), time.Now().Add(memoryTimeout)
		if cost > hugeCost {
			queueing, cancel := context.WithDeadline(ctx, deadline)
			defer cancel()
			turn, err := processors.Acquire(queueing, budget.Owner{}, 1)
			if err != nil {
				return nil, problem.New(http.StatusTooManyRequests, "Too many large requests are under way", "Send the request again later.")
			}
			defer turn.Release()
		}
		buffer := memory.NewBuffer(budget.Owner{})
		defer buffer.Release()
		if buffer.Grow(ctx, cost, time.Until(deadline)) != nil {
			return nil, problem.NoMemory()
		}
		return serve(server, ctx, decode, intercept)
	}
	return &service
}
