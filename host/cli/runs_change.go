package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/braidhost/braid/host/data/value"
	"github.com/braidhost/braid/host/lang/definition"
	"github.com/braidhost/braid/host/run/bulk"
	"github.com/braidhost/braid/host/run/mend"
	"github.com/braidhost/braid/host/run/workspace"
	"github.com/braidhost/braid/host/serve/exchange"
)

// inputFlags name the body of a request.
type inputFlags struct {
	file, contentType string
}

func (f *inputFlags) add(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&f.file, "input", "", usage)
	cmd.Flags().StringVar(&f.contentType, "content-type", "", "the input's content `type`; by default its file's ending tells, and standard input is JSON")
}

func (f *inputFlags) read(stdin io.Reader) (p payload, err error) {
	switch f.file {
	case "":
		return payload{contentType: f.contentType}, nil
	case "-":
		p.contentType = cmp.Or(f.contentType, "application/json")
	default:
		file, err := os.Open(f.file)
		if err != nil {
			return p, err
		}
		defer file.Close()
		p.contentType, stdin = cmp.Or(f.contentType, workspace.ContentType(f.file)), file
	}
	p.data, err = io.ReadAll(io.LimitReader(stdin, exchange.MaxBody+1))
	if len(p.data) > exchange.MaxBody {
		err = fmt.Errorf("the input is larger than the limit of %d MB", exchange.MaxBody>>20)
	}
	return p, err
}

func (r *runs) cancelCommand() *cobra.Command {
	return r.changeCommand(bulk.Cancel, "Cancel a run, or all that a filter picks", &inputFlags{})
}

func (r *runs) retryCommand() *cobra.Command {
	cmd := r.changeCommand(bulk.Retry, "Start a run again from where it failed, or the open failures that a filter picks", &inputFlags{})
	cmd.Flags().BoolVar(&r.finish, "finish", false, "run the remaining actions of a run whose child has been mended")
	return cmd
}

func (r *runs) dismissCommand() *cobra.Command {
	cmd := r.changeCommand(bulk.Dismiss, "Take a failed run off the work list, or all that a filter picks", &inputFlags{})
	cmd.Flags().StringVar(&r.note, "note", "", "why nothing is left to do; it is kept with the run")
	return cmd
}

// noteBody is the body of a request that dismisses.
func (r *runs) noteBody() payload {
	return payload{value.TypeJSON, value.JSON(value.Obj("note", r.note))}
}

func (r *runs) resubmitCommand() *cobra.Command {
	input := &inputFlags{}
	cmd := r.changeCommand(bulk.Resubmit, "Start a run again from its trigger, or the open failures that a filter picks", input)
	input.add(cmd, "`file` with a corrected body for the new run, or - for standard input")
	return cmd
}

func (r *runs) changeCommand(kind bulk.Kind, short string, input *inputFlags) *cobra.Command {
	cmd := &cobra.Command{Use: string(kind) + " [[WORKFLOW] RUN]", Short: short, Args: cobra.MaximumNArgs(2)}
	addFilterFlags(cmd)
	yes := cmd.Flags().Bool("yes", false, "act on the filter's runs; without it they are only counted")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, err := filterOf(cmd)
		if len(args) == 1 && len(query) == 1 && query.Has("workflow") {
			args, query = []string{query.Get("workflow"), args[0]}, nil
		}
		switch {
		case err != nil:
			return err
		case (len(args) == 0) == (len(query) == 0):
			return usageError{errors.New("name one run, or give a filter such as --workflow NAME --status Failed")}
		case kind == bulk.Dismiss && (len(args) > 0 || *yes) && mend.CheckNote(r.note) != nil:
			return usageError{fmt.Errorf("--note: %w", mend.ErrNote)}
		case len(args) > 0:
			return r.changeOne(cmd, kind, args, input)
		case input.file != "" || r.finish:
			return usageError{errors.New("--input and --finish are for one run, not for a filter")}
		}
		return r.changeMany(cmd, kind, query, *yes)
	}
	return cmd
}

func (r *runs) changeOne(cmd *cobra.Command, kind bulk.Kind, args []string, input *inputFlags) error {
	body, err := input.read(cmd.InOrStdin())
	if err != nil {
		return err
	}
	if input.file != "" && len(body.data) == 0 {
		return errors.New("the input is empty; leave out --input to resubmit the run as it was")
	}
	path, name, err := r.findRun(cmd.Context(), args)
	if err != nil {
		return err
	}
	path += "/" + string(kind)
	var plan value.Value
	if kind == bulk.Retry {
		plan, _ = r.get(cmd.Context(), path) // Where there is no plan, the retry itself says why.
	}
	if kind == bulk.Dismiss {
		body = r.noteBody()
	} else if r.finish {
		path += "?finish=true"
	}
	started, err := r.call(cmd.Context(), http.MethodPost, path, body)
	if warning := field(started, "warning"); warning != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", warning)
	}
	if err == nil {
		for _, step := range itemsOf(plan, "repeated") {
			fmt.Fprintf(cmd.ErrOrStderr(), "Warning: %s had succeeded, and runs again because it follows the failure (calls: %s).\n", field(step, "action"), field(step, "calls"))
		}
	}
	name = cmp.Or(field(started, "name"), name)
	switch {
	case err != nil:
		return err
	case r.json:
		return printJSON(cmd, value.Obj("name", name))
	case kind == bulk.Cancel:
		fmt.Fprintln(cmd.OutOrStdout(), "Cancelled", name)
	case kind == bulk.Dismiss:
		fmt.Fprintln(cmd.OutOrStdout(), "Dismissed", name)
	default:
		fmt.Fprintln(cmd.OutOrStdout(), "Started", name)
	}
	return nil
}

func (r *runs) changeMany(cmd *cobra.Command, kind bulk.Kind, query url.Values, yes bool) error {
	path, out := "/api/bulk/"+string(kind), cmd.OutOrStdout()
	if !yes {
		counted, err := r.post(cmd.Context(), path+"/count?"+query.Encode())
		if err != nil {
			return err
		} else if r.json {
			return printJSON(cmd, counted)
		}
		fmt.Fprintf(out, "Runs that match: %s. Nothing has been changed; add --yes to %s them.\n", field(counted, "count"), kind)
		byStatus, _ := value.Field(counted, "byStatus").(*value.Object)
		for status := range byStatus.All() {
			line := "  " + field(byStatus, status) + " " + status
			if status == string(definition.Failed) {
				line += ", " + field(counted, "openFailures") + " still open"
			}
			fmt.Fprintln(out, line)
		}
		if kind != bulk.Cancel && field(counted, "count") != field(counted, "openFailures") && !query.Has("status") {
			fmt.Fprintln(out, "Tries of the same work count once, and so does a parent with the children that it calls again.")
		}
		if kind != bulk.Cancel && !query.Has("status") && byStatus.Len() > 0 {
			fmt.Fprintln(out, "Only open failures count, unless --status asks for others.")
		}
		return nil
	}
	job, err := r.call(cmd.Context(), http.MethodPost, path+"?"+query.Encode(), r.noteBody())
	if err == nil {
		job, err = r.follow(cmd, job)
	}
	if err != nil {
		return err
	}
	if r.json {
		err = printJSON(cmd, job)
	} else {
		fmt.Fprintln(out, describeJob(job))
		printRepeats(out, job)
		for _, problem := range itemsOf(job, "problems") {
			fmt.Fprintf(out, "  %s %s\n", field(problem, "run"), field(problem, "message"))
		}
	}
	if field(job, "state") != string(bulk.Finished) || field(job, "failed") != "0" || field(job, "repeats", "failed") != "0" {
		return cmp.Or(err, errReported)
	}
	return err
}

// repeatPatience is how long follow waits for the next of a finished job's runs to end.
const repeatPatience = 2 * time.Second

// follow waits for a job to end, and then for as long as its runs keep ending. An interrupt stops the job.
func (r *runs) follow(cmd *cobra.Command, job value.Value) (_ value.Value, err error) {
	path, progress := "/api/jobs/"+field(job, "name"), newProgress(cmd.ErrOrStderr())
	defer progress.clear()
	ctx, interrupted := context.WithoutCancel(cmd.Context()), cmd.Context().Done()
	underWay, changed := "0", time.Now()
	for err == nil {
		ended, now := value.Field(job, "endTime") != nil, field(job, "repeats", "underWay")
		if !ended || now != underWay {
			underWay, changed = now, time.Now()
		}
		if ended && (now == "0" || interrupted == nil || time.Since(changed) > repeatPatience) {
			break
		}
		progress.show(func() string { return describeJob(job) })
		select {
		case <-interrupted:
			interrupted = nil
			_, err = r.post(ctx, path+"/stop")
		case <-time.After(100 * time.Millisecond):
			job, err = r.get(ctx, path)
		}
	}
	return job, err
}

func describeJob(job value.Value) string {
	return fmt.Sprintf("%s: %s of %s done, %s skipped, %s failed", field(job, "state"), field(job, "done"), field(job, "total"), field(job, "skipped"), field(job, "failed"))
}

// printRepeats tells how the runs that a job has started have fared so far.
func printRepeats(out io.Writer, job value.Value) {
	for _, count := range [][2]string{{"succeeded", "succeeded"}, {"underWay", "still under way"}, {"cancelled", "cancelled"},
		{"failed", "failed again: braid runs list --status Failed --job " + field(job, "name")}} {
		if n := field(job, "repeats", count[0]); n != "0" {
			fmt.Fprintln(out, " ", n, count[1])
		}
	}
}
