#include <stdio.h>
#include <stdlib.h>

struct node {
  const char *name;
  int score;
  struct node *next;
};

static struct node *push(struct node *list, const char *name, int score) {
  struct node *node = malloc(sizeof *node);
  *node = (struct node){name, score, list};
  return node;
}

static int total(const struct node *list) {
  int sum = 0;
  for (const struct node *at = list; at; at = at->next)
    sum += at->score;
  return sum;
}

int main(void) {
  struct node *list = push(push(push(NULL, "ash", 3), "birch", 5), "cedar", 8);
  printf("total %d\n", total(list));
}
