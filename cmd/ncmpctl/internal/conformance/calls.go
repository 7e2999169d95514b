package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

const (
	concurrentReads = 16
	// sampledModules bounds the texts fetched from a device that has hundreds.
	sampledModules = 5
)

// outcome puts a call's answer or failure in words.
func outcome(answer dmi.Answer, err error) string {
	if err == nil {
		return strings.TrimSpace(fmt.Sprintf("status %d %s", answer.Status, answer.Body))
	}
	if failure := dmi.AsError(err); failure.Kind == dmi.Refused {
		return strings.TrimSpace(fmt.Sprintf("status %d %s", failure.Status, failure.Body))
	}
	return err.Error()
}

func succeeded(what string, err error) error {
	if err == nil {
		return nil
	}
	return errors.Join(expected(what, "%s", outcome(dmi.Answer{}, err)), err)
}

// isRefusal is true of the statuses by which NCMP knows that nothing was done, and that asking again would not help.
func isRefusal(err error) bool {
	failure, _ := errors.AsType[*dmi.Error](err)
	return failure != nil && failure.Kind == dmi.Refused && failure.Status/100 == 4 &&
		!slices.Contains([]int{http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests}, failure.Status)
}

func (s *session) isGRPC() bool {
	return strings.HasPrefix(s.URL, "grpc")
}

func (s *session) health(ctx context.Context) error {
	err := s.plugins.CheckHealth(ctx, s.URL)
	if s.isGRPC() {
		return succeeded("SERVING from grpc.health.v1, or no such service", err)
	}
	return succeeded(`200 {"status":"UP"}`, err)
}

func (s *session) describe(ctx context.Context) (err error) {
	if !s.isGRPC() {
		return skip("the REST API has no such call")
	}
	// NCMP asks again too, so a first call may be slow, as it is on a cold JVM.
	if s.able, err = s.plugin.Describe(ctx); err != nil && dmi.AsError(err).Kind == dmi.TimedOut {
		s.able, err = s.plugin.Describe(ctx)
	}
	if slices.Contains(s.able.GetSubscriptionForms(), dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_UNSPECIFIED) {
		return expected("subscription forms that are MERGING or DATA_JOB", "%v", s.able)
	}
	return succeeded("a description within 2 s, or UNIMPLEMENTED", err)
}

func (s *session) listModules(ctx context.Context) error {
	const want = "modules, each with a name and listed once"
	modules, err := s.plugin.ListModules(ctx, s.handle)
	if err == nil && len(modules) == 0 {
		return expected(want, "none")
	}
	listed := map[[2]string]bool{}
	for _, m := range modules {
		key := [2]string{m.GetName(), m.GetRevision()}
		if m.GetName() == "" || listed[key] {
			return expected(want, "the module %q at revision %q", m.GetName(), m.GetRevision())
		}
		listed[key] = true
	}
	return succeeded(want, err)
}

func (s *session) moduleSources(ctx context.Context) error {
	modules, err := s.plugin.ListModules(ctx, s.handle)
	if err != nil || len(modules) == 0 {
		return skip("no modules are listed")
	}
	modules = modules[:min(len(modules), sampledModules)]
	sources, err := s.plugin.ModuleSources(ctx, s.handle, modules)
	if err != nil {
		return succeeded("the text of each module", err)
	}
	for _, m := range modules {
		want := fmt.Sprintf("the text of the module %s at revision %q", m.GetName(), m.GetRevision())
		i := slices.IndexFunc(sources, func(s *dmiv1.ModuleSource) bool {
			return s.GetName() == m.GetName() && s.GetRevision() == m.GetRevision()
		})
		if i < 0 {
			return expected(want, "%d sources, none with that name and revision", len(sources))
		}
		if !regexp.MustCompile(`module\s+["']?` + regexp.QuoteMeta(m.GetName())).MatchString(sources[i].GetYang()) {
			return expected(want, "%q", sources[i].GetYang())
		}
	}
	return nil
}

func (s *session) readOf(datastore, resource string) *dmiv1.ReadRequest {
	return &dmiv1.ReadRequest{Handle: s.handle, Resource: &dmiv1.Resource{Datastore: datastore, Identifier: resource}}
}

func reading(datastore string) func(*session, context.Context) error {
	return func(s *session, ctx context.Context) error {
		const want = "status 200 and the data of --resource, which is valid JSON unless it has another content type"
		answer, err := s.plugin.Read(ctx, s.readOf(datastore, s.Resource))
		if err == nil && len(answer.Body) == 0 {
			return expected(want, "status %d and no data", answer.Status)
		}
		return succeeded(want, err)
	}
}

// plainAnswer is what the other ways of reading are held against.
func (s *session) plainAnswer(ctx context.Context) (dmi.Answer, error) {
	answer, err := s.plugin.Read(ctx, s.readOf(dmi.Running, s.Resource))
	if err != nil {
		return answer, skip("a plain read fails")
	}
	return answer, nil
}

func (s *session) readMissing(ctx context.Context) error {
	answer, err := s.plugin.Read(ctx, s.readOf(dmi.Running, s.Missing))
	if !isRefusal(err) {
		return expected("a refusal such as 404 or NOT_FOUND", "%s", outcome(answer, err))
	}
	return requireErrorTags(err)
}

// requireErrorTags holds a refusal that has ietf-restconf:errors to RFC 8040.
func requireErrorTags(refusal error) error {
	report := dmi.RestconfErrors(dmi.AsError(refusal).Body)
	if report == nil {
		return nil
	}
	entries := gjson.GetBytes(report, "error")
	if !entries.IsArray() || len(entries.Array()) == 0 || slices.ContainsFunc(entries.Array(), func(e gjson.Result) bool { return e.Get("error-tag").Str == "" }) {
		return expected("in ietf-restconf:errors a list named error, with an error-tag in each entry", "%s", report)
	}
	return nil
}

func (s *session) readInPieces(ctx context.Context) error {
	if !s.able.GetReadsInPieces() {
		return skip("the plugin does not declare reads_in_pieces")
	}
	plain, err := s.plainAnswer(ctx)
	if err != nil {
		return err
	}
	answer, err := s.plugin.ReadInPieces(ctx, s.readOf(dmi.Running, s.Resource), func(context.Context) error { return nil })
	return sameAnswer(plain, answer, err)
}

func sameAnswer(plain, answer dmi.Answer, err error) error {
	if err != nil || !bytes.Equal(plain.Body, answer.Body) && !sameJSON(plain.Body, answer.Body) {
		return expected("what a plain read gave: "+string(plain.Body), "%s", outcome(answer, err))
	}
	return nil
}

func (s *session) readConcurrently(ctx context.Context) error {
	plain, err := s.plainAnswer(ctx)
	if err != nil {
		return err
	}
	var reads errgroup.Group
	for range concurrentReads {
		reads.Go(func() error {
			answer, err := s.plugin.Read(ctx, s.readOf(dmi.Running, s.Resource))
			return sameAnswer(plain, answer, err)
		})
	}
	return reads.Wait()
}
