/* Formats a command and parses it back, since hiredis's own programs all need a server. */
#include <hiredis.h>
#include <stdio.h>

int main(void) {
  char *command;
  int length = redisFormatCommand(&command, "SET %s %d", "key", 42);
  redisReader *reader = redisReaderCreate();
  redisReply *reply;
  redisReaderFeed(reader, command, length);
  if (redisReaderGetReply(reader, (void **)&reply) != REDIS_OK)
    return 1;
  for (size_t i = 0; i < reply->elements; i++)
    puts(reply->element[i]->str);
}
