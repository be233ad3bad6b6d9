package mail

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/braidhost/braid/host/data/config"
	"github.com/braidhost/braid/host/plugin/capability"
	"github.com/braidhost/braid/sdk/wire"
)

const (
	// maxListed is how many of a folder's newest mails a listing looks at, as on Azure.
	maxListed = 250
	// maxArrived bounds the mails of one poll, which are all in memory at once.
	maxArrived = 10
)

// mailbox is someone's mail, on IMAP or in Microsoft Graph. An empty folder is the inbox.
type mailbox interface {
	get(ctx context.Context, id string) (*stored, error)
	// list gives ids, newest first.
	list(ctx context.Context, folder string, unread, flagged bool, search string) ([]string, error)
	// arrived gives the mails that have come since the cursor, oldest first. With an empty cursor it starts from now.
	arrived(ctx context.Context, folder, cursor string) (ids []string, next string, more bool, err error)
	mark(ctx context.Context, id, mark string) error
	// move returns the mail's id in its new folder.
	move(ctx context.Context, id, folder string) (string, error)
	remove(ctx context.Context, id string) error
}

// stored is a mail with what its mailbox knows of it.
type stored struct {
	id, conversation string
	received         time.Time
	read             bool
	// message is in the format of RFC 5322.
	message []byte
}

func notFound(what, name string) error {
	return &wire.Error{Code: "NotFound", Message: fmt.Sprintf("the mailbox has no %s %.200q", what, name)}
}

// mailboxWork reads the rest of a request, after its connection and mailbox.
type mailboxWork func(ctx context.Context, box mailbox, s capability.Session, r *wire.Reader, w *wire.Writer) error

func (k *mailers) onMailbox(do mailboxWork) capability.Operation {
	return capability.Operation{Waits: true, Serve: func(ctx context.Context, s capability.Session, r *wire.Reader, w *wire.Writer) error {
		connection, err := s.Connection(r.Text())
		if err != nil {
			return err
		}
		return k.withMailbox(ctx, connection, r.Text(), func(box mailbox) error { return do(ctx, box, s, r, w) })
	}}
}

// withMailbox opens the mailbox of owner, or the connection's own if that is empty.
func (k *mailers) withMailbox(ctx context.Context, c config.Connection, owner string, use func(mailbox) error) error {
	switch {
	case isGraph(c):
		return use(k.graph(c, owner))
	case isIMAP(c):
		return k.withIMAP(ctx, c, owner, use)
	}
	return &wire.Error{Code: "InvalidConnection", Message: "this connection only sends; to read mail, bind it to an imaps: URL or to Microsoft Graph"}
}

func getMail(ctx context.Context, box mailbox, s capability.Session, r *wire.Reader, w *wire.Writer) error {
	m, err := box.get(ctx, r.Text())
	if err != nil {
		return err
	}
	described, size := describe(m, r.Bool())
	s.Encode(w, described)
	return s.Hold(size)
}

func listMail(ctx context.Context, box mailbox, _ capability.Session, r *wire.Reader, w *wire.Writer) error {
	ids, err := box.list(ctx, r.Text(), r.Bool(), r.Bool(), r.Text())
	w.Texts(ids)
	return err
}

func arrivedMail(ctx context.Context, box mailbox, _ capability.Session, r *wire.Reader, w *wire.Writer) error {
	ids, next, more, err := box.arrived(ctx, r.Text(), r.Text())
	w.Texts(ids)
	w.Text(next)
	w.Bool(more)
	return err
}

func markMail(ctx context.Context, box mailbox, _ capability.Session, r *wire.Reader, _ *wire.Writer) error {
	id, mark := r.Text(), r.Text()
	switch mark {
	case wire.MarkRead, wire.MarkUnread, wire.MarkFlagged, wire.MarkNotFlagged, wire.MarkComplete:
		return box.mark(ctx, id, mark)
	}
	return &wire.Error{Code: "InvalidInputs", Message: fmt.Sprintf("a mail cannot be marked %.40q", mark)}
}

func moveMail(ctx context.Context, box mailbox, _ capability.Session, r *wire.Reader, w *wire.Writer) error {
	id, err := box.move(ctx, r.Text(), r.Text())
	w.Text(id)
	return err
}

func deleteMail(ctx context.Context, box mailbox, _ capability.Session, r *wire.Reader, _ *wire.Writer) error {
	return box.remove(ctx, r.Text())
}

func (k *mailers) ask(ctx context.Context, s capability.Session, r *wire.Reader, w *wire.Writer) error {
	if k.env.Ask == nil {
		return &wire.Error{Code: "UnsupportedAction", Message: "this command takes no answers"}
	}
	texts := func() (list []string) {
		for fields := r.Next().Fields(); fields.More(); {
			list = append(list, fields.Text())
		}
		return list
	}
	q := capability.Question{Subject: r.Text(), Options: texts(), People: texts()}
	if r.More() {
		err := json.Unmarshal([]byte(r.Text()), &q.Form)
		if err != nil || q.Form == nil || len(q.Form.Answers) != len(q.Options) || len(q.Form.Responders) != len(q.People) {
			return &wire.Error{Code: "BadRequest", Message: "the question's form needs an answer for each option, and a responder for each person"}
		}
	}
	links, err := k.env.Ask(ctx, s.Call(), q)
	w.Texts(links)
	return err
}
