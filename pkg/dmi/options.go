package dmi

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// The write options that restrain a write. To ignore one would change a device against the client's will.
const (
	ValidateOnly = "validate-only"
	Confirmed    = "confirmed"
)

// restraintPattern is loose, so that options with a slip in their syntax still hold a write back.
var restraintPattern = regexp.MustCompile(`(?i)(?:^|[^\w/:=-])(validate[-_]?only|confirmed|dry[-_]?run)\b`)

// UnhonouredRestraint names an option that restrains a write and is not among honoured, or is empty.
func UnhonouredRestraint(options string, honoured []string) string {
	for _, match := range restraintPattern.FindAllStringSubmatch(options, -1) {
		name := strings.ToLower(match[1])
		if strings.HasPrefix(name, "validate") {
			name = ValidateOnly
		}
		if !slices.Contains(honoured, name) {
			return name
		}
	}
	return ""
}

// restrain returns the write to send. One that is restrained goes only to a plugin that says that it
// honours the options, and in a form that an older replica of that plugin refuses.
func restrain(ctx context.Context, write *dmiv1.WriteRequest, describe func(context.Context) (*dmiv1.DescribeResponse, error)) (*dmiv1.WriteRequest, error) {
	if UnhonouredRestraint(write.GetOptions(), nil) == "" {
		return write, nil
	}
	able, err := describe(ctx)
	if err != nil {
		if AsError(err).Status/100 == 4 {
			return nil, err
		}
		return nil, &Error{Kind: Unreachable, cause: err}
	}
	if name := UnhonouredRestraint(write.GetOptions(), able.GetWriteOptions()); name != "" {
		return nil, &Error{
			Kind: Refused, Status: http.StatusBadRequest, summary: "the write was not sent",
			Body: fmt.Appendf(nil, "the dmi plugin does not honour the write option %s", name),
		}
	}
	restrained := proto.CloneOf(write)
	restrained.Operation, restrained.RestrainedOperation = dmiv1.WriteOperation_WRITE_OPERATION_UNSPECIFIED, write.GetOperation()
	return restrained, nil
}
