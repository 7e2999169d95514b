package rest

import (
	"net/http"
	"strings"

	"example.com/ncmp/services/ncmp-gateway/internal/access"
)

// A rule says who may call a route. What depends on the request itself, such as
// who owns it, or whether a batch writes, is left to the handler.
type rule struct {
	// roles are those of which a caller needs one. None means that the route needs no login.
	roles access.Roles
	// audited routes change something, or show what is private.
	audited bool
	// device routes reach one, so even a GET of them is refused to another site's page.
	device bool
}

// A route is a method, and a path as Echo has it.
type route struct {
	method, path string
}

// anyMethod stands for all methods of a path. With a path such as /ui/*, it covers all routes under that first segment.
const anyMethod = "*"

type rules map[route]rule

func (r rules) of(method, path string) (rule, bool) {
	if found, ok := r[route{method, path}]; ok {
		return found, true
	}
	if found, ok := r[route{anyMethod, path}]; ok {
		return found, true
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	found, ok := r[route{anyMethod, "/" + first + "/*"}]
	return found, ok
}

// allRules needs a line for each route. Only admins can reach one that has none.
func allRules() rules {
	const (
		get, head, post    = http.MethodGet, http.MethodHead, http.MethodPost
		put, patch, remove = http.MethodPut, http.MethodPatch, http.MethodDelete
	)
	var (
		open         = rule{}
		read         = rule{roles: access.Read}
		lookUp       = rule{roles: access.Read | access.Plugin}
		changeOwn    = rule{roles: access.Read, audited: true}
		write        = rule{roles: access.Write, audited: true}
		readDevice   = rule{roles: access.Read, device: true}
		writeDevice  = rule{roles: access.Write, audited: true, device: true}
		register     = rule{roles: access.Plugin, audited: true}
		admin        = rule{roles: access.Admin}
		auditedAdmin = rule{roles: access.Admin, audited: true}
	)
	return rules{
		{get, "/ncmp/v1/ch/:ref/data/ds/:datastore"}:    readDevice,
		{post, "/ncmp/v1/ch/:ref/data/ds/:datastore"}:   writeDevice,
		{put, "/ncmp/v1/ch/:ref/data/ds/:datastore"}:    writeDevice,
		{patch, "/ncmp/v1/ch/:ref/data/ds/:datastore"}:  writeDevice,
		{remove, "/ncmp/v1/ch/:ref/data/ds/:datastore"}: writeDevice,
		{get, "/ncmp/v1/data/ch/:ref/ds/:datastore"}:    readDevice,
		{post, "/ncmp/v1/data"}:                         read,

		{get, "/ncmp/v1/requests"}:                      read,
		{get, "/ncmp/v1/requests/:id"}:                  read,
		{post, "/ncmp/v1/requests/:id/cancel"}:          changeOwn,
		{get, "/ncmp/v1/requests/:id/targets"}:          read,
		{get, "/ncmp/v1/requests/:id/failures"}:         read,
		{get, "/ncmp/v1/requests/:id/results"}:          read,
		{get, "/ncmp/v1/requests/:id/results/:sha256"}:  read,
		{head, "/ncmp/v1/requests/:id/results/:sha256"}: read,

		{get, "/ncmp/v1/subscriptions"}:        read,
		{post, "/ncmp/v1/subscriptions"}:       changeOwn,
		{get, "/ncmp/v1/subscriptions/:id"}:    read,
		{remove, "/ncmp/v1/subscriptions/:id"}: changeOwn,

		{get, "/v3/preview-programs"}:              read,
		{get, previewsPath}:                        read,
		{post, previewsPath}:                       read,
		{post, previewsPath + "/:id/stop"}:         read,
		{get, previewsPath + "/:id/status"}:        read,
		{get, previewsPath + "/:id/loggers"}:       read,
		{get, previewsPath + "/:id/loggers/:name"}: read,
		{get, previewsPath + "/:id/logs"}:          read,
		{get, previewsPath + "/:id/metrics"}:       read,

		// A letter can hold anyone's data, and private properties.
		{get, "/ncmp/v1/dead-letters"}:             admin,
		{get, "/ncmp/v1/dead-letters/:id"}:         auditedAdmin,
		{post, "/ncmp/v1/dead-letters/:id/replay"}: auditedAdmin,

		{get, "/ncmp/v1/ch/:ref"}:                      lookUp,
		{get, "/ncmp/v2/ch/:ref"}:                      lookUp,
		{get, "/ncmp/v1/ch/:ref/properties"}:           lookUp,
		{get, "/ncmp/v1/ch/:ref/state"}:                lookUp,
		{get, "/ncmp/v1/ch/:ref/modules"}:              lookUp,
		{get, "/ncmp/v1/ch/:ref/modules/definitions"}:  lookUp,
		{post, "/ncmp/v1/ch/searches"}:                 lookUp,
		{post, "/ncmp/v2/ch/searches"}:                 lookUp,
		{post, "/ncmp/v1/ch/id-searches"}:              lookUp,
		{get, "/ncmpInventory/v1/ch"}:                  lookUp,
		{get, "/ncmpInventory/v1/ch/cmHandles"}:        lookUp,
		{post, "/ncmpInventory/v1/ch/searches"}:        lookUp,
		{post, "/ncmpInventory/v1/ch/searchCmHandles"}: lookUp,
		{post, "/ncmpInventory/v2/ch/searches"}:        lookUp,
		{get, "/ncmpInventory/v1/summary"}:             lookUp,

		{put, "/ncmp/v1/ch/:ref/data-sync"}:             write,
		{post, "/ncmpInventory/v1/ch"}:                  register,
		{post, "/ncmpInventory/v1/ch/module/refresh"}:   register,
		{put, "/ncmpInventory/v1/ch/:ref/alternate-id"}: register,
		{post, "/ncmpInventory/v1/plugins/move"}:        register,

		// These answer 501.
		{get, "/ncmp/v1/ch/:ref/data/ds/:datastore/query"}: read,
		{anyMethod, "/ProvMnS/*"}:                          read,
		{anyMethod, "/prov-mns-extensions/*"}:              read,
		{anyMethod, "/do-not-use/dataJobs/*"}:              read,

		// The console gets all its data from the other routes, as the visitor.
		{anyMethod, "/ui/*"}: open,

		{get, "/actuator/health"}:                     open,
		{get, "/actuator/health/liveness"}:            open,
		{get, "/actuator/health/readiness"}:           open,
		{get, "/actuator/info"}:                       open,
		{get, "/actuator/prometheus"}:                 open,
		{get, "/api/v1/time-skew"}:                    open,
		{get, "/services/spike/v1/echo-service/echo"}: open,
		{get, "/swagger-ui/index.html"}:               open,
		{get, "/swagger-ui/openapi.yaml"}:             open,
		{get, "/swagger-ui/swagger-ui.css"}:           open,
		{get, "/swagger-ui/swagger-ui-bundle.js"}:     open,
		{get, "/swagger-ui/favicon-32x32.png"}:        open,
	}
}
