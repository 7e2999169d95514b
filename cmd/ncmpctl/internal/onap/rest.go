package onap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/internal/transfer"
)

// callTimeout is long, since ONAP builds its whole registry for one answer.
const callTimeout = 30 * time.Minute

var errNotFound = errors.New("404 Not Found")

// restAPI is ONAP's URL.
type restAPI string

func (a restAPI) call(ctx context.Context, method, path, body string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(string(a), "/")+path, strings.NewReader(body))
	if err != nil {
		return errors.New("--onap-url is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if token := os.Getenv("ONAP_TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	} else if user := os.Getenv("ONAP_USERNAME"); user != "" {
		request.SetBasicAuth(user, os.Getenv("ONAP_PASSWORD"))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("ONAP does not answer: %w", err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		err = json.NewDecoder(response.Body).Decode(into)
	case http.StatusNotFound:
		err = errNotFound
	default:
		err = errors.New(response.Status)
	}
	if err != nil {
		return fmt.Errorf("ONAP's answer to %s %s: %w", method, path, err)
	}
	return nil
}

// readNode decodes an anchor's top node, whose name starts with a prefix that varies.
func readNode[T any](ctx context.Context, a restAPI, anchor, xpath string) (node T, found bool, err error) {
	var answer []map[string]T
	err = a.call(ctx, http.MethodGet, "/cps/api/v2/dataspaces/NCMP-Admin/anchors/"+anchor+"/node?xpath="+xpath+"&descendants=all", "", &answer)
	for _, named := range answer {
		for _, node := range named {
			return node, true, err
		}
	}
	return node, false, err
}

func (a restAPI) read(ctx context.Context) (c contents, err error) {
	registry, found, err := readNode[struct {
		Handles []*registryHandle `json:"cm-handles"`
	}](ctx, a, registryAnchor, "/dmi-registry")
	if errors.Is(err, errNotFound) || err == nil && !found {
		return c, errors.New("ONAP's /cps/api gives no registry; some of its images lack that API, so give --database-url")
	} else if err != nil {
		return c, err
	}
	jobs, _, err := readNode[struct{ Subscription []selectorRow }](ctx, a, subscriptionsAnchor, "/")
	if err != nil && !errors.Is(err, errNotFound) {
		return c, err
	}
	c = contents{handles: registry.Handles, selectors: jobs.Subscription, schemaSetOf: map[string]string{}, modulesOf: map[string][]transfer.Module{}}
	return c, a.readModules(ctx, &c)
}

// readModules asks for the texts once for each schema set.
func (a restAPI) readModules(ctx context.Context, c *contents) error {
	var anchors []struct{ Name, SchemaSetName string }
	if err := a.call(ctx, http.MethodGet, "/cps/api/v2/dataspaces/NFP-Operational/anchors", "", &anchors); err != nil {
		return err
	}
	members := map[string][]string{}
	for _, anchor := range anchors {
		c.schemaSetOf[anchor.Name], members[anchor.SchemaSetName] = anchor.SchemaSetName, append(members[anchor.SchemaSetName], anchor.Name)
	}
	shared := map[transfer.Module]transfer.Module{}
	for _, set := range slices.Sorted(maps.Keys(members)) {
		// A handle that was removed meanwhile has no modules, so a few are asked.
		var definitions []struct{ ModuleName, Revision, Content string }
		var err error
		for _, handle := range members[set][:min(len(members[set]), 3)] {
			if err = a.call(ctx, http.MethodGet, "/ncmp/v1/ch/"+url.PathEscape(handle)+"/modules/definitions", "", &definitions); len(definitions) > 0 {
				break
			}
		}
		if err != nil && !errors.Is(err, errNotFound) {
			return err
		}
		for _, d := range definitions {
			m := transfer.Module{Name: d.ModuleName, Revision: d.Revision, Text: d.Content}
			shared[m] = cmp.Or(shared[m], m)
			c.modulesOf[set] = append(c.modulesOf[set], shared[m])
		}
	}
	return nil
}

// trust returns the levels by handle id.
func (a restAPI) trust(ctx context.Context) (map[string]string, error) {
	var handles []struct{ CmHandle, TrustLevel string }
	err := a.call(ctx, http.MethodPost, "/ncmpInventory/v1/ch/searchCmHandles", "{}", &handles)
	levels := make(map[string]string, len(handles))
	for _, h := range handles {
		levels[h.CmHandle] = h.TrustLevel
	}
	return levels, err
}
